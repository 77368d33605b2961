"""The options of a study through each interface, and what is done with its folder afterwards."""

from collections import defaultdict

from scsteady.core.study_folder import StudyFolder
from scsteady.flows.planning.plan import plan_study

from .inputs import SIZES
from .interfaces import ONE_SUBSET
from .processes import python, scsteady
from .recording import row, table
from .served import by_command, by_python, deployment

_PLAIN = "none/log/pca/leiden"
_GRID = f"""repeats = 1
{ONE_SUBSET}[grid]
preprocess = ["none/log"]
reduce = ["pca"]
"""
_STUDIES = {
    "Batches, an audit and all answers": f"""time = "time"
batch = "batch"
audit = "{_PLAIN}"
compare = "label"
{_GRID}method = ["leiden", "paga", "simpleppt"]
""",
    "`--engine library`": f"""engine = "library"
doublets = false
corrections = []
{_GRID}method = ["leiden"]
""",
}
_TIMED = """
import sys, time, warnings, anndata, scsteady
warnings.simplefilter("ignore")
adata, study = anndata.read_h5ad(sys.argv[1]), scsteady.load(sys.argv[2])
for statement in sys.argv[3:]:
    started = time.perf_counter()
    exec(statement)
    print(time.perf_counter() - started)
"""
_AFTERWARDS = {
    "`Study.annotate`": "study.annotate(adata)",
    "`Study.script`": f"study.script('{_PLAIN}', study.path.with_suffix('.py'))",
    "`Study.apply`": f"study.apply('{_PLAIN}')",
    "`pl.cells`": "scsteady.pl.cells(study)",
    "`pl.gene_course`": "scsteady.pl.gene_course(study, adata.var_names[0])",
}


def main(inputs, output):
    table("What", "Through", *(f"{size:,} cells" for size in SIZES))
    paths = [inputs.simulated("batches", size) for size in SIZES]
    with deployment(output / "home") as served:
        interfaces = {"CLI": by_command, "Python": by_python, "Deployment": served}
        for number, (what, settings) in enumerate(_STUDIES.items()):
            (config := output / f"{number}.toml").write_text(settings)
            for name, run in interfaces.items():
                folder = output / f"{name}{number}"
                _row(what, name, (run(path, folder / path.stem, config) for path in paths))
    studies = [output / "CLI0" / path.stem for path in paths]
    shares = list(map(_cpu_by_part, paths, studies, strict=True))
    for part in shares[0]:
        _row(f"In the first study: {part}", "CPU of its steps", (own[part] for own in shares))
    _row("`report`", "CLI", (scsteady("report", study).seconds for study in studies))
    scripts = (scsteady("script", study, _PLAIN, "-o", f"{study}_cli.py") for study in studies)
    _row("`script`", "CLI", (each.seconds for each in scripts))
    pairs = zip(paths, studies, strict=True)
    called = (python("-c", _TIMED, *pair, *_AFTERWARDS.values()) for pair in pairs)
    for what, *seconds in zip(_AFTERWARDS, *(each.output.split() for each in called), strict=True):
        _row(what, "Python", map(float, seconds))


def _row(what, through, seconds):
    row(what, through, *(f"{each:.1f}" for each in seconds))


def _cpu_by_part(path, study):
    """A step that several parts share counts for the first."""
    folder, seconds, seen = StudyFolder(study), defaultdict(float), set()
    plan = plan_study(path, {"config": folder.settings})
    wanted = [("the grid, with six corrections", each.result) for each in plan.to_compute]
    for task, step in plan.answer_steps:
        first, second, *_ = task.split()
        wanted.append(({"audit": "audit", "answers": second}.get(first, "repeats"), step))
    for part, result in wanted:
        for step in result.lineage():
            if step.compute and step.key not in seen:
                seen.add(step.key)
                seconds[part] += folder.store.record(step.key).cpu_seconds
    return seconds
