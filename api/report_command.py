"""What `report` does. It loads no reader and no method."""

from contextlib import ExitStack
from pathlib import Path

from ..core.in_place import InPlace
from ..core.machine import usable_cpus
from ..core.study_folder import BENCHMARK, SAMPLES, StudyFolder
from ..flows.execution.local import LocalWorkers
from .printing import say


def report_command(path: Path) -> None:
    """Redraw a study's or a benchmark's page, or a comparison's and those of its studies."""
    folder = StudyFolder(path)
    summary = folder.summary()
    compares, is_benchmark = SAMPLES in summary, BENCHMARK in summary
    with folder.locked(), ExitStack() as stack:
        workers = LocalWorkers(folder.path, usable_cpus())
        stack.callback(workers.stop)
        painters = InPlace() if compares or is_benchmark else workers.helpers()
        # These load while the workers start.
        from ..reports.page import write_report
        from .closing import print_benchmark_closing, print_closing, print_samples_closing

        write_report(folder, painters)
    if not compares:
        (print_benchmark_closing if is_benchmark else print_closing)(folder)
        return
    for name in folder.table("samples").query("status == 'done'")["sample"]:
        say(f"== {name}")
        report_command(folder.path / name)
    print_samples_closing(folder)
