"""Measuring a whole command, with all of its processes."""

import contextlib
import os
import sys
import tempfile
import time
from dataclasses import dataclass

import psutil

# Commands run as a user's would, with no limit on threads from the benchmark.
AS_A_USER = {k: v for k, v in os.environ.items() if not k.endswith(("_NUM_THREADS", "_NPROC"))}


@dataclass(frozen=True)
class Measured:
    """`own_cpu` is of the first process, and `server_cpu` of Prefect's private server."""

    seconds: float
    cpu: float
    own_cpu: float
    server_cpu: float
    memory: float
    output: str

    @property
    def cells(self) -> list[str]:
        return [f"{self.seconds:.1f}", f"{self.cpu:.0f}", f"{self.memory / 1e9:.1f}"]


def python(*arguments: object, **variables: object) -> Measured:
    """Run Python with these arguments. It must succeed."""
    environment = AS_A_USER | {name: str(value) for name, value in variables.items()}
    started, peak, cpu, servers = time.perf_counter(), 0, {}, set()
    with tempfile.TemporaryFile("w+") as log:
        command = [sys.executable, *map(str, arguments)]
        process = psutil.Popen(command, stdout=log, stderr=log, env=environment)
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
                servers |= {m.pid for m in family if "server_main" in " ".join(m.cmdline())}
                cpu |= {member.pid: sum(member.cpu_times()[:2]) for member in family}
            time.sleep(0.02 if time.perf_counter() - started < 3 else 0.2)
        seconds = time.perf_counter() - started
        log.seek(0)
        output = log.read()
    if process.returncode:
        raise RuntimeError(f"{command} failed:\n{output}")
    server = sum(cpu.get(pid, 0) for pid in servers)
    return Measured(seconds, sum(cpu.values()), cpu.get(process.pid, 0), server, peak, output)


def scsteady(*arguments: object, **variables: object) -> Measured:
    return python("-m", "scsteady", *arguments, **variables)
