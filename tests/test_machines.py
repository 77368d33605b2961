"""Machines unlike the one that runs the tests. Windows, NFS and batch systems are mocked."""

import errno
import os
import pickle
import subprocess
import sys
import threading
import tomllib
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from packaging.requirements import Requirement
from packaging.version import Version

import scsteady
from scsteady import InputError
from scsteady.core import caches, machine
from scsteady.core.errors import StorageError
from scsteady.core.step_outcomes import StepOutcomes
from scsteady.core.store import Record, Store
from scsteady.core.study_folder import StudyFolder
from scsteady.core.values import Clusters
from scsteady.flows.execution import process
from scsteady.flows.execution.local import LocalWorkers
from scsteady.flows.planning.grid import pipelines_of
from scsteady.flows.prefect.flow_run import FlowRun
from scsteady.flows.settings.options import Resources
from scsteady.flows.settings.resolving import resolve_settings
from scsteady.methods import library, registry

from helpers import CHECKOUT, ONE_SUBSET, names, plan_of, spearman, with_batch_effect

PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
DEPENDENCIES = [Requirement(text) for text in PROJECT["dependencies"]]
CLUSTERS = Clusters(np.arange(20) % 2, cells=names(20))


def job_of(compute, **inputs):
    return process.Job("step", "1", "result", pickle.dumps(compute), inputs, False, 600)


def unchanged(data, rng):
    return data


def too_large(rng):
    return np.empty(2**60, dtype=np.uint8)


def test_libraries_find_a_cache_when_neither_the_install_nor_the_home_can_be_written(tmp_path):
    (tmp_path / "home").touch()  # not even root can write below a file
    (tmp_path / "kernel.py").write_text(
        "import scsteady, matplotlib, numba\n"
        "from scsteady.core.host import cache_folder\n"
        "numba.njit(cache=True)(lambda: 1)\n"
        "print(matplotlib.get_configdir(), matplotlib.get_cachedir(), cache_folder(), sep='\\n')\n"
    )
    variables = {k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "MPL", "NUMBA_"))}
    variables |= {"HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path)}
    variables["NUMBA_CACHE_LOCATOR_CLASSES"] = "UserProvidedCacheLocator,UserWideCacheLocator"
    done = subprocess.run(
        [sys.executable, tmp_path / "kernel.py"], env=variables, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    ours = tmp_path / f"scsteady-cache-{os.getuid()}"
    assert [line.startswith(str(ours)) for line in done.stdout.splitlines()] == [True] * 3
    assert ours.stat().st_mode & 0o077 == 0


def test_a_writable_home_is_left_alone_and_another_users_cache_is_never_used(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", variables := {"HOME": str(tmp_path)})
    caches.provide_writable_caches()
    assert (variables, list(tmp_path.iterdir())) == ({"HOME": str(tmp_path)}, [])

    someone = os.getuid() + 1
    (planted := tmp_path / f"scsteady-cache-{someone}").mkdir()
    with monkeypatch.context() as patch:
        patch.setattr("tempfile.tempdir", str(tmp_path))
        patch.setattr(os, "fstat", lambda file: SimpleNamespace(st_uid=someone))
        found = caches._stand_in.__wrapped__()
    assert found.parent == tmp_path and found != planted


@pytest.mark.parametrize(
    "granted",
    [
        {"SLURM_CPUS_ON_NODE": "3"},
        {"SLURM_CPUS_ON_NODE": "12", "SLURM_CPUS_PER_TASK": "3"},
        {"NCPUS": "3"},
        {"PBS_NCPUS": "3"},
        {"PBS_NUM_PPN": "3"},
        {"NSLOTS": "3", "NCPUS": ""},
        {"LSB_DJOB_NUMPROC": "3", "NSLOTS": "many"},
    ],
    ids="+".join,
)
def test_a_job_uses_the_cpus_that_its_batch_system_granted(granted, monkeypatch, tmp_path):
    monkeypatch.setattr("loky.cpu_count", lambda: 64)
    monkeypatch.setattr(machine, "_MEMBERSHIPS", tmp_path / "absent")
    monkeypatch.setattr(os, "environ", granted)
    assert machine.usable_cpus() == 3


def test_a_worker_exits_with_its_parent_where_the_parents_id_never_changes(monkeypatch):
    exited = threading.Event()
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as parent:
        monkeypatch.setattr(os, "getppid", lambda: parent.pid)
        monkeypatch.setattr(os, "_exit", lambda code: exited.set())
        threading.Thread(target=process._exit_with, args=(parent.pid,), daemon=True).start()
        assert not exited.wait(0.1)
        parent.kill()
        assert exited.wait(30)


@pytest.fixture
def stale_folder(tmp_path, monkeypatch):
    """A study with the fresh result `input`, which shows once its folder was opened twice."""
    Store(tmp_path).save("input", CLUSTERS, Record())
    file, opened, scandir = tmp_path / "store/input.npz", [], os.scandir
    hidden = file.rename(tmp_path / "hidden")

    def revalidate(folder):
        opened.append(folder)
        if opened.count(file.parent) == 2 and hidden.exists():
            hidden.rename(file)
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", revalidate)
    return tmp_path


def test_a_worker_waits_for_an_input_that_nfs_does_not_show_yet(stale_folder):
    with pytest.raises(InputError, match="missing or damaged"):
        Store(stale_folder).load("input")
    assert isinstance(process.run(stale_folder, job_of(unchanged, data="input"), 60), Record)
    assert Store(stale_folder).load("result").labels.tolist() == CLUSTERS.labels.tolist()
    with pytest.raises(InputError, match="missing or damaged"):
        Store(stale_folder, 0.05).load("never stored")


def test_the_command_waits_for_a_result_that_nfs_does_not_show_yet(stale_folder, monkeypatch):
    from scsteady.flows.execution.cluster import ClusterWorkers

    workers = ClusterWorkers(None, SimpleNamespace(study=stale_folder), 1)
    monkeypatch.setattr(workers, "_submit", lambda jobs, failures: None)
    monkeypatch.setattr(workers, "_result", lambda future: [Record()])
    assert list(workers.run([SimpleNamespace(key="input")], {})) == [Record()]
    assert Store(stale_folder).record("input") == Record()


@pytest.mark.parametrize(
    ("number", "advice"),
    [
        (errno.ENOLCK, "gives no locks"),
        (errno.EROFS, "may write there"),
        (errno.ESTALE, "file server"),
        (errno.EDQUOT, "free some space"),
    ],
)
def test_a_file_systems_refusal_is_named(number, advice, tmp_path, monkeypatch):
    def refuse(*arguments):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr("fcntl.flock", refuse)
    with pytest.raises(StorageError, match=advice) as caught, StudyFolder(tmp_path).claimed("a"):
        pass
    assert ("is full" in str(caught.value)) == (number == errno.EDQUOT)


def test_a_lack_of_memory_is_named(tmp_path, monkeypatch):
    assert "ran out of memory" in process.run(tmp_path, job_of(too_large), 0)
    monkeypatch.setattr(Store, "save", lambda *arguments, **options: too_large(None))
    assert "ran out of memory" in process.run(tmp_path, job_of(partial(unchanged, CLUSTERS)), 0)

    def refuse(*arguments):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(FlowRun, "_start_workers", refuse)
    folder = StudyFolder(tmp_path)
    run = FlowRun(None, folder, StepOutcomes(folder.store), Resources(progress=False))
    with (
        pytest.raises(MemoryError, match="ulimit -v"),
        run.started(SimpleNamespace(work=1, seconds=1), []),
    ):
        pass


@pytest.mark.parametrize(
    ("system", "processor", "left_out", "skipped"),
    [
        ("linux", "x86_64", set(), set()),
        ("darwin", "arm64", set(), set()),
        ("linux", "aarch64", {"scranpy"}, {"mnn"}),
        ("darwin", "x86_64", {"jax"}, {"dca_nb", "dca_zinb", "vae"}),
        (
            "win32",
            "AMD64",
            {"harmonypy", "scranpy"},
            {"mnn", "harmony", "center_harmony", "shift_harmony"},
        ),
    ],
)
def test_a_platform_goes_without_the_libraries_that_have_no_build_for_it(
    system, processor, left_out, skipped, monkeypatch
):
    platform = {"sys_platform": system, "platform_machine": processor}
    assert {
        d.name for d in DEPENDENCIES if d.marker and not d.marker.evaluate(platform)
    } == left_out
    monkeypatch.setattr(library, "library_version", lambda name: None if name in left_out else "1")
    plugins = registry.plugins()
    assert {name for name in plugins if library.why_unavailable(plugins[name].spec)} == skipped

    grid = {"preprocess": ["none/rank", "none/log"], "reduce": ["pca"], "method": ["leiden"]}
    pipelines = pipelines_of(resolve_settings(grid=grid), corrected=True)
    everywhere = pipelines[0].choices["integrate"].name
    assert everywhere == ("center" if system == "win32" else "shift_harmony")


def test_a_plan_skips_what_needs_an_absent_library_and_batches_still_align(line, monkeypatch):
    absent = ("jax", "harmonypy")
    monkeypatch.setattr(library, "library_version", lambda name: None if name in absent else "1")
    monkeypatch.setitem(sys.modules, "harmonypy", None)
    grid = {"preprocess": ["none/log"], "reduce": ["pca", "vae"], "method": ["scshaper"]}
    plan = plan_of(line, grid=grid, subsets=ONE_SUBSET)
    assert plan.skip_reasons() == {"vae needs jax, which is not installed": 1}

    adata = with_batch_effect(line, np.arange(line.n_obs) % 2 == 0)
    out = scsteady.apply(adata, "none/none/none/scshaper_plus", batch="batch")
    assert "only shifted" in str(out.uns["scsteady"]["notes"])
    assert abs(spearman(out.obs["pseudotime"], out.obs["truth"])) > 0.9


def test_every_dependency_has_a_lower_bound_that_ci_can_read_and_the_pins_meet():
    lines = (CHECKOUT / "constraints.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if "==" in line)
    for text, each in zip(PROJECT["dependencies"], DEPENDENCIES, strict=True):
        assert text.startswith(f"{each.name}>=")
        assert Version(pins[each.name]) in each.specifier


def test_scanpy_asks_a_worker_for_no_more_threads_than_it_has(tmp_path):
    """Above 8,192 cells, `sc.pp.neighbors` does just this."""

    def ask():
        import numba
        import scanpy

        numba.set_num_threads(scanpy.settings.n_jobs)
        return numba.get_num_threads()

    workers = LocalWorkers(tmp_path, 2)
    try:
        assert workers.helpers().submit(ask).result() == 1
    finally:
        workers.stop()


def test_a_helper_gets_its_arguments_as_they_were_when_it_was_asked(tmp_path):
    (tmp_path / "logs").mkdir()
    workers, growing, asked = LocalWorkers(tmp_path, 2), {}, []
    try:
        helpers = workers.helpers()
        for number in range(8):
            asked.append(helpers.submit(len, growing))
            growing[number] = None
        assert [each.result() for each in asked] == list(range(8))
    finally:
        workers.stop()
