"""The tables of docs/scshaper.md. Takes a folder for finished work, and any parts to run."""

from common import SHARED

# isort: split
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import scsteady

PUBLISHED_NAMES = {
    "scShaper": "scshaper",
    "TinGa": "tinga",
    "Slingshot": "slingshot_dyn",
    "SCORPIUS": "scorpius",
    "Embeddr": "embeddr",
    "Elpilinear": "elpigraph",
    "Component 1": "component1",
}
# Every other study in alphabetical order. The design of scshaper_plus saw only these.
CHOSEN_ON = ("Han", "Joost", "Li", "Qiu", "Shalek")
HEADLINE = ["cor_dist", "featureimp_wcor", "overall"]


def show(title: str, table: pd.DataFrame) -> None:
    print(f"\n{title}\n{table.round(4).to_string()}", flush=True)


def seed_range(scores: pd.DataFrame, metric: str) -> pd.Series:
    return scores.groupby(["method", "dataset"])[metric].agg(np.ptp).groupby("method").mean()


def real(folder: Path) -> None:
    published = pd.read_csv(SHARED / "reference/scshaper_paper_scores.csv").dropna(subset="file")
    files = [SHARED / "data" / name for name in sorted(published["file"].unique())]
    scores = scsteady.benchmark(files, folder, truth="truth", study_key="citation", seeds=3)
    published = published.assign(
        method=published["method"].map(PUBLISHED_NAMES),
        dataset=published["file"].str.removesuffix(".h5ad"),
    )
    table = scores.groupby("method")[[*HEADLINE, "seconds"]].mean()
    table = table.join(published.groupby("method")[HEADLINE].mean(), rsuffix=" published")
    by_dataset = [s.groupby(["dataset", "method"])["cor_dist"].mean() for s in (scores, published)]
    table["r with published"] = by_dataset[0].unstack().corrwith(by_dataset[1].unstack())
    table["cor_dist range"], table["overall range"] = (
        seed_range(scores, metric) for metric in ("cor_dist", "overall")
    )
    show("18 benchmark sets", table.sort_values("overall", ascending=False))
    chosen = scores["study"].str.split().str[0].isin(CHOSEN_ON).rename("chosen on")
    show("By half", scores.groupby([chosen, "method"])[HEADLINE].mean().unstack(0))
    tests = pd.read_csv(folder / "tests.csv").query("method == 'scshaper_plus'")
    show("P values", tests.pivot(index="other", columns=["unit", "metric"], values="p_value") * 1e3)


def unseen(folder: Path) -> None:
    files = [SHARED / f"data/{name}.h5ad" for name in ("cardiomyocyte_ipsc", "embryo_goolam")]
    methods = ["scshaper_plus", "scshaper"]
    scores = scsteady.benchmark(files, folder, truth="truth", methods=methods, seeds=3)
    show("Two whole-transcriptome sets", scores.groupby(["dataset", "method"])[HEADLINE].mean())


def lines(folder: Path) -> None:
    designs = product((0.4, 1.0), (0.4, 3.0), (0.2, 0.7), (0, 1))
    data = {
        f"line {seed}": scsteady.simulate(
            n_cells=200 + 40 * seed,
            signal=signal,
            depth=depth,
            depth_spread=spread,
            curl=curl,
            seed=100 + seed,
        )
        for seed, (signal, depth, spread, curl) in enumerate(designs)
    }
    methods = ["scshaper_plus", "scshaper"]
    scores = scsteady.benchmark(data, folder, truth="truth", methods=methods, seeds=3)
    table = scores.groupby("method")[HEADLINE].mean()
    show("16 simulated lines", table.assign(range=seed_range(scores, "cor_dist")))
    show("By dataset", scores.pivot_table("cor_dist", "method", "dataset").round(2))


def trees(folder: Path) -> None:
    data = {
        f"{structure} {curl} {seed}": scsteady.simulate(
            structure, n_cells=400 + 200 * seed, signal=signal, curl=curl, seed=200 + seed
        )
        for structure, curl in product(("fork", "tree"), (0, 1, 2))
        for seed, signal in enumerate((1.0, 0.7))
    }
    methods = [
        f"none/log/{reduce}/{method}"
        for reduce, method in product(
            ("pca", "umap", "tsne", "diffmap"), ("slingshot", "scshaper_tree")
        )
    ]
    scores = scsteady.benchmark(data, folder, truth="truth", methods=methods)
    scores[["reduce", "method"]] = scores["method"].str.split("/", expand=True).iloc[:, 2:]
    scores["turns"] = scores["dataset"].str.split().str[1]
    show(
        "Forks and trees",
        scores.pivot_table("cor_dist", ["turns", "method"], "reduce", margins=True),
    )


def curves(folder: Path) -> None:
    scores = scsteady.benchmark(None, folder, curves=True)
    show(
        "50 curves", scores.groupby("method", sort=False)[["abs_pearson", "rmse", "seconds"]].mean()
    )
    tests = pd.read_csv(folder / "tests.csv").query("method == 'scshaper' and unit == 'dataset'")
    show("The default against each", tests.query("metric == 'abs_pearson'").set_index("other"))


if __name__ == "__main__":
    for part in (real, unseen, lines, trees, curves):
        if part.__name__ in sys.argv[2:] or len(sys.argv) == 2:
            part(Path(sys.argv[1]) / part.__name__)
