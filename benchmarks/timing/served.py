"""One study through each way of starting it: the command, a deployment, and a Dask cluster."""

import re
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx
from distributed import LocalCluster

from .interfaces import ONE_SUBSET
from .processes import AS_A_USER, python, scsteady
from .recording import row, table


def two_dask_workers():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    return LocalCluster(n_workers=2, **options)


@contextmanager
def deployment(home):
    """Serve, and yield a function that runs a study there and gives its seconds."""
    command = [sys.executable, "-m", "scsteady", "serve", "--port", "0", "--home", home]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=AS_A_USER) as serving:

        def run(path, folder, config):
            given = {"input": path, "output": folder, "config": config}
            body = {"parameters": {name: str(value) for name, value in given.items()}}
            started = time.perf_counter()
            url = f"/deployments/{known}/create_flow_run"
            while (answer := api.post(url, json=body)).status_code == 503:  # its database is busy
                time.sleep(0.5)
            answer.raise_for_status()
            serving.stdout.readline()
            assert "Completed" in serving.stdout.readline()
            return time.perf_counter() - started

        try:
            said = ""
            while "Serving" not in said and serving.poll() is None:
                said += serving.stdout.readline()
            address, password = re.findall(r"(?:UI|Password): (\S+)", said)
            auth = tuple(password.split(":"))
            api = httpx.Client(base_url=f"{address}/api", auth=auth, trust_env=False)
            known = api.get("/deployments/name/scsteady-study/default").json()["id"]
            yield run
        finally:
            serving.terminate()


def by_command(path, folder, config, *options):
    return scsteady("run", path, "--config", config, "-o", folder, *options).seconds


def by_python(path, folder, config):
    script = "import scsteady, sys; scsteady.run(*sys.argv[1:3], config=sys.argv[3])"
    return python("-c", script, path, folder, config).seconds


def main(inputs, output):
    table("One subset of `quick` on 300 cells", "Seconds")
    path, config = inputs.simulated("deep", 300), output / "one.toml"
    config.write_text(f'time = "time"\n{ONE_SUBSET}')
    row("`run`", f"{by_command(path, output / 'local', config):.1f}")
    row("`scsteady.run`", f"{by_python(path, output / 'python', config):.1f}")
    with two_dask_workers() as cluster:
        seconds = by_command(
            path, output / "dask", config, "--scheduler", cluster.scheduler_address
        )
    row("`run --scheduler`, two workers on loopback", f"{seconds:.1f}")
    started = time.perf_counter()
    with deployment(output / "home") as served:
        row("`serve`, until it is ready", f"{time.perf_counter() - started:.1f}")
        row("A deployment, from trigger to end", f"{served(path, output / 'served', config):.1f}")
