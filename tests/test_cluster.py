"""Studies on a real Dask scheduler with worker processes, all on loopback."""

import re
import sys
import threading
from pathlib import Path

import distributed
import numpy as np
import pytest
import tomli_w

import scsteady
from scsteady import InputError
from scsteady.flows.workers import admission, machine

import faulty_plugins  # noqa: F401 - registers them
from helpers import TWO_SUBSETS, command, free_port, tables_of, wait_until, waiting_workers

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class Cluster:
    def __init__(self, launch, workspace):
        self._launch, self._workspace, port = launch, workspace, free_port()
        self.address, self._dask = f"tcp://127.0.0.1:{port}", [sys.executable, "-m", "dask"]
        self.scheduler = launch(
            "scheduler", [*self._dask, "scheduler", *LOOPBACK, "--port", f"{port}"]
        )

    def add(self, name, **variables):
        options = ("--nthreads", "1", "--name", name, "--local-directory", "dask")
        arguments = [*self._dask, "worker", self.address, *LOOPBACK, *options]
        return self._launch(name, arguments, **variables)

    def wait_for(self, n_workers):
        with distributed.Client(self.address, timeout=100, set_as_default=False) as client:
            client.wait_for_workers(n_workers, timeout=100)


@pytest.fixture
def cluster(launch, workspace):
    cluster = Cluster(launch, workspace)
    cluster.add("first")
    cluster.add("second")
    cluster.wait_for(2)
    return cluster


def stuck_settings(gate):
    gate.touch()
    return {
        "subsets": TWO_SUBSETS,
        "grid": {"preprocess": "none/log", "reduce": "pca", "method": "flaky(fault=wait)"},
        "parameters": {"flaky": {"while_exists": str(gate)}},
    }


@pytest.mark.slow
def test_a_cluster_gives_the_local_tables_and_checks_its_workers(
    cluster, workspace, line, line_study, no_report, monkeypatch
):
    shuffled = line[np.argsort(line.obs["truth"].to_numpy()), np.arange(300)[::-1]]

    def run(folder):
        options = {"time": "time", "subsets": TWO_SUBSETS, "progress": False}
        scsteady.run(shuffled, folder, scheduler=cluster.address, **options)

    monkeypatch.setattr("scsteady.flows.rounds.LocalPool", None)
    run("study")
    assert tables_of(workspace / "study") == tables_of(line_study.path)

    # This path leads to the folder in this process, and to nothing in any other.
    with monkeypatch.context() as patch:
        private = Path(f"/proc/self/cwd/{workspace.name}/hidden")
        patch.chdir(workspace.parent)
        patch.setattr(Path, "resolve", lambda path: path)
        with pytest.raises(InputError, match=r"cannot see .*hidden.* under the same path"):
            run(private)

    (old := workspace / "old/scsteady-0.0.1.dist-info").mkdir(parents=True)
    (old / "METADATA").write_text("Name: scsteady\nVersion: 0.0.1\n")
    cluster.add("third", PYTHONPATH=str(old.parent))
    cluster.wait_for(3)
    with pytest.raises(InputError, match=r"scsteady is 0\.0\.1 there and .* here"):
        run("other")
    assert not (workspace / "other/scratch").exists()


@pytest.mark.slow
def test_a_study_survives_a_lost_worker_and_a_killed_client_leaves_nothing_running(
    cluster, launch, workspace, prefect_server, no_report
):
    (workspace / "s.toml").write_text(tomli_w.dumps(stuck_settings(gate := workspace / "gate")))
    arguments = ("run", "line.h5ad", "--config", "s.toml", "--scheduler", cluster.address)
    client = launch("run", command(*arguments, "-o", "study"))
    wait_until(lambda: len(waiting_workers(gate)) == 2)
    client.kill()
    wait_until(lambda: not waiting_workers(gate), 20)

    def lose_a_worker():
        child = wait_until(lambda: waiting_workers(gate))[0]
        for process in (child.parent().parent(), child.parent(), child):
            process.kill()
        gate.unlink()

    threading.Thread(target=lose_a_worker, daemon=True).start()
    study = scsteady.run("line.h5ad", "study", config="s.toml", scheduler=cluster.address)
    assert study.summary["analyses"]["done"] == 2

    gate.touch()
    client = launch("run", command(*arguments, "-o", "lost"))
    wait_until(lambda: waiting_workers(gate))
    cluster.scheduler.kill()
    assert client.wait(120) == 1
    assert re.search("Error: The Dask cluster was lost", (workspace / "run.log").read_text())


def test_a_missing_scheduler_is_named(line, tmp_path, monkeypatch):
    monkeypatch.setattr("scsteady.flows.workers.cluster._CONNECT_SECONDS", 0.2)
    with pytest.raises(InputError, match="No Dask scheduler answers"):
        scsteady.run(line, tmp_path, scheduler=f"tcp://127.0.0.1:{free_port()}")


def test_a_workers_memory_limits_its_slots():
    assert admission.slots_on("a", {"nthreads": 8, "memory_limit": 7e9}, 2e9) == 3
    assert admission.slots_on("a", {"nthreads": 8, "memory_limit": None}, 2e9) == 8
    with pytest.raises(InputError, match=r"needs about 2\.0 GB"):
        admission.slots_on("a", {"nthreads": 8, "memory_limit": 1e9}, 2e9)


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/slurm/job/step",
            {
                "slurm/job/memory.max": "1000000000",
                "slurm/job/step/memory.max": "max",
                "slurm/cpu.max": "250000 100000",
                "slurm/job/cpu.max": "max 100000",
            },
        ),
        (
            "4:memory:/job\n1:cpu,cpuacct:/job",
            {
                "memory/job/memory.limit_in_bytes": "1000000000",
                "cpu,cpuacct/cpu.cfs_quota_us": "-1",
                "cpu,cpuacct/cpu.cfs_period_us": "100000",
                "cpu,cpuacct/job/cpu.cfs_quota_us": "300000",
                "cpu,cpuacct/job/cpu.cfs_period_us": "100000",
            },
        ),
    ],
)
def test_limits_of_control_groups_and_slurm_are_followed(
    line, tmp_path, monkeypatch, membership, files
):
    for name, text in {"own": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(machine, "_MEMBERSHIPS", tmp_path / "own")
    monkeypatch.setattr(machine, "_CGROUPS", tmp_path)
    monkeypatch.setattr("loky.cpu_count", lambda: 64)
    assert (machine.usable_cpus(), machine.memory_limit()) == (3, 10**9)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "2")
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "500")
    assert (machine.usable_cpus(), machine.memory_limit()) == (2, 500 * 2**20)
    with pytest.raises(InputError, match=r"may use 0\.5 GB"):
        scsteady.run(line, tmp_path / "study")
    assert not (tmp_path / "study").exists()
