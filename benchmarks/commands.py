"""Wall time and peak memory of whole commands, all of their processes included."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import SHARED, yardstick

# isort: split
import anndata
import psutil

from scsteady import simulate


def measure(label: str, *arguments: object, **variables: str) -> None:
    started, peak, cpu = time.perf_counter(), 0, {}
    command = [sys.executable, "-m", "scsteady", *map(str, arguments)]
    process = psutil.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=os.environ | variables
    )
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
            cpu |= {member.pid: sum(member.cpu_times()[:2]) for member in family}
        time.sleep(0.1)
    seconds = time.perf_counter() - started
    figures = f"{seconds:.1f} | {sum(cpu.values()):.0f} | {peak / 1e9:.1f}"
    print(f"| {label} | {figures} | exit {process.returncode} |", flush=True)


def one_subset_of_the_papers_grid(folder: Path) -> None:
    """On the input of the authors' stack: genes in a tenth of the cells, and four made-up days."""
    adata = anndata.read_h5ad(SHARED / "data/rnamix_celseq2.h5ad")
    adata = adata[:, (adata.X > 0).sum(axis=0).A1 >= 34].copy()
    adata.obs["day"] = [row % 4 for row in range(adata.n_obs)]
    adata.write_h5ad(folder / "baseline.h5ad")
    (folder / "one.toml").write_text("[subsets]\nmads = 100\ngene_percents = 0\n")
    options = ("--preset", "paper", "--time", "day", "--config", folder / "one.toml")
    measure("one subset of `paper`", "run", folder / "baseline.h5ad", *options, "-o", folder / "p")


def sixty_cells(folder: Path) -> None:
    adata = anndata.read_h5ad(SHARED / "data/pancreas_beta.h5ad")
    adata[adata.obs.sample(60, random_state=0).index].write_h5ad(folder / "sixty.h5ad")
    for preset in ("quick", "paper"):
        options = ("--preset", preset, "--time", "time", "-o", folder / f"sixty_{preset}")
        measure(f"`{preset}`, 60 cells of pancreas_beta", "run", folder / "sixty.h5ad", *options)


def many_cells(folder: Path) -> None:
    simulate("fork", n_cells=5000, n_genes=14_000, depth=0.5).write_h5ad(folder / "many.h5ad")
    (folder / "many.toml").write_text("[subsets]\nmads = 3\ngene_percents = 1\n")
    options = ("--time", "time", "--config", folder / "many.toml", "-o", folder / "many")
    measure("one subset of `quick`, 5,000 × 14,000", "run", folder / "many.h5ad", *options)


def orderings(folder: Path) -> None:
    beta = SHARED / "data/pancreas_beta.h5ad"
    measure("`shaper` pancreas_beta", "shaper", beta, "-o", folder / "order.csv")
    measure("`shaper --published`", "shaper", beta, "--published", "-o", folder / "order.csv")
    measure("`benchmark` pancreas_beta", "benchmark", beta, "--truth", "truth", "-o", folder / "m")
    simulate(n_cells=100_000, n_genes=2000).write_h5ad(folder / "atlas.h5ad")
    measure(
        "`shaper`, 100,000 × 2,000", "shaper", folder / "atlas.h5ad", "-o", folder / "order.csv"
    )


def main() -> None:
    print(f"yardstick {yardstick():.2f} s\n| Command | Seconds | CPU seconds | GB | |")
    beta, mixture = (SHARED / f"data/{name}.h5ad" for name in ("pancreas_beta", "rnamix_celseq2"))
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        measure("`--help`", "--help")
        measure("`methods`", "methods")
        measure("`demo`, compiling", "demo", "-o", folder / "a", NUMBA_CACHE_DIR=str(folder / "n"))
        measure("`demo`", "demo", "-o", folder / "b")
        measure("`inspect` pancreas_beta", "inspect", beta)
        measure("`plan` pancreas_beta", "plan", beta, "--time", "time")
        for label in ("`run` pancreas_beta", "the same again"):
            measure(label, "run", beta, "--time", "time", "-o", folder / "beta")
        measure("`report`", "report", folder / "beta")
        measure("`run` rnamix_celseq2", "run", mixture, "-o", folder / "mixture")
        one_subset_of_the_papers_grid(folder)
        sixty_cells(folder)
        many_cells(folder)
        orderings(folder)


if __name__ == "__main__":
    main()
