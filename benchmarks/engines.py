"""The native engine against the library engine, for docs/engines.md.

Takes pipelines, or `genes`; by default all. Each is run on every real set that has what it needs.
"""

from common import SHARED, row, table

# isort: split
import sys
from itertools import combinations, product

import anndata
import numpy as np
import pandas as pd

from scsteady.analyses.comparisons import COMMON_SCORES
from scsteady.analyses.scores import compare
from scsteady.api.replay import Replay
from scsteady.flows.planning.plan import plan_study
from scsteady.flows.settings.resolving import parse_pipeline

PIPELINES = (
    "none/log/pca/leiden",
    "none/log(scale=true)+vst/pca/leiden(graph=snn,n_neighbors=20,resolution=0.8)",
    "none/log/none/dpt",
    "none/log/none/palantir",
    "none/log/none/wot",
    "none/log/umap/slingshot",
)
ENGINES = ("native", "library")
SEEDS = {"leiden": 6}
MARGIN = 0.05


def plans_of(adata: anndata.AnnData) -> list:
    options = {"subsets": {"mads": 4, "gene_percents": 1}, "doublets": False}
    options |= {"time": "time"} if "time" in adata.obs else {}
    return [plan_study(adata, options | {"engine": engine}) for engine in ENGINES]


def agreement(plans: list, text: str, replay: Replay) -> dict[str, float]:
    pipeline = parse_pipeline(text, plans[0].settings)
    n = SEEDS.get(pipeline.method.name, 3)
    analyses = [p.analysis(pipeline, p.subsets[0], seed) for p in plans for seed in range(n)]
    if analyses[0].skipped:
        return {}
    try:
        results = [replay.value(analysis.result) for analysis in analyses]
    except ValueError as error:
        print(text, "failed:", error, file=sys.stderr)
        return {}
    scores = compare(COMMON_SCORES[pipeline.method.gives], results)[0].score
    ours, theirs = range(n), range(n, 2 * n)
    return {
        "reseeded": np.mean([scores[pair] for pair in combinations(theirs, 2)]),
        "native": np.mean([scores[pair] for pair in product(ours, theirs)]),
    }


def shared_genes(plans: list, selection: str, replay: Replay) -> float:
    pipeline = parse_pipeline(f"none/log+{selection}/pca/leiden", plans[0].settings)
    inputs = (p.analysis(pipeline, p.subsets[0]).steps["reduce"].inputs["data"] for p in plans)
    try:
        ours, theirs = (replay.value(step.inputs["ranking"]).order for step in inputs)
    except ValueError:  # scanpy's vst stops where its LOESS is singular
        return np.nan
    return np.isin(theirs, ours[: len(theirs)]).mean()


if __name__ == "__main__":
    wanted, rows, genes = sys.argv[1:] or [*PIPELINES, "genes"], [], {}
    for path in sorted(SHARED.glob("data/*.h5ad")):
        plans, replay = plans_of(anndata.read_h5ad(path)), Replay()
        for text in wanted:
            if text == "genes":
                names = ("dispersion", "vst", "pearson")
                genes[path.stem] = {name: shared_genes(plans, name, replay) for name in names}
            elif scores := agreement(plans, text, replay):
                rows.append({"set": path.stem, "pipeline": text} | scores)
                print(*rows[-1].values(), file=sys.stderr, flush=True)
    table("Pipeline", "Sets", "Library, reseeded", "Native", f"Within {MARGIN}", "Largest gap")
    for text, own in pd.DataFrame(rows).groupby("pipeline", sort=False) if rows else ():
        gaps = (own["reseeded"] - own["native"]).set_axis(own["set"])
        means = (f"{own[column].mean():.3f}" for column in ("reseeded", "native"))
        row(text, len(own), *means, (gaps <= MARGIN).sum(), f"{gaps.max():.3f}, {gaps.idxmax()}")
    if genes:
        print("\nShare of scanpy's genes\n", pd.DataFrame(genes).T.agg(["mean", "min"]).round(4))
