"""The figures of docs/shapes.md. Takes a folder for finished work, and any parts.

`support` pools the verdicts that the parts before it left in that folder.
"""

from common import SHARED

# isort: split
import sys
from itertools import product
from pathlib import Path
from unittest import mock

import anndata
import numpy as np
import pandas as pd
from answers import show, study_of
from batches import NO_CLUSTERS, ONE_SUBSET, consensus_of, real
from branching_sets import PUBLISHED, branching
from shape_cases import CLOUD, KINDS, MODELS, simulated

from scsteady.analyses.accuracy.metrics import score_prediction
from scsteady.analyses.accuracy.milestones import Milestones
from scsteady.analyses.accuracy.positions import f1_score
from scsteady.analyses.structure.trajectories import shape_of
from scsteady.analyses.structure.verdict import Structure, judge_structure
from scsteady.core.dataset import Dataset
from scsteady.core.reading.truth import read_truth
from scsteady.flows.prefect.connection import prefect_connection
from scsteady.methods import Trajectory

N_SIMULATIONS, FIRST_SEED = 20, 2000  # The rules were chosen on lower seeds.
CELL_TYPES = (
    *("brain_zeisel", "pbmc_donors_kang", "pbmc_ifnb_kang", "pbmc_donors_ifnb_kang"),
    *("cell_lines_3", "cell_lines_protocols", "esc_media_kolodziejczyk", "pbmc_sorted_zheng"),
)
# The beginnings of the names of the sets that the rules were chosen on.
IN_VIEW = (
    *("brain", "pbmc_donors", "pbmc_ifnb", "hepatoblast", "myeloid", "pancreas"),
    *("dendritic_lps", "dendritic_pam", "dendritic_pic", "epidermis", "hsc"),
)
PEERS = ("slingshot", "paga", "palantir", "simpleppt")
SURE = 0.8


def judged(adata: anndata.AnnData, seed: int) -> Structure:
    """As a study's most lenient subset would be."""
    data = Dataset.from_anndata(adata, adata.obs)
    genes = np.flatnonzero(data.is_gene & (data.counts.cells_per_gene() >= 0.01 * adata.n_obs))
    data = data.take(np.arange(adata.n_obs), genes)
    return judge_structure(data.counts, mito=data.mito_percent, rng=np.random.default_rng(seed))


def shapes_of(structure: Structure) -> list:
    found = [
        (shape_of(course.n_lineages, is_loop=course.is_loop), course.n_lineages)
        for course in structure.courses.values()
    ]
    return sorted(found + [CLOUD] * (structure.parts.max() + 1 - len(found)))


def verdict_of(parts: list) -> str:
    if any(part != CLOUD for part in parts):
        return "continuous"
    return "groups" if len(parts) > 1 else "none"


def scores(truth: Trajectory, found: Trajectory) -> dict:
    table = score_prediction(truth=truth, prediction=found, rng=np.random.default_rng(0))
    branches = (Milestones.of(each).branches() for each in (truth, found))
    return {"cor_dist": table.columns["cor_dist"][0], "F1_branches": f1_score(*branches)}


def kept(rows: list[dict], folder: Path) -> pd.DataFrame:
    (table := pd.DataFrame(rows)).to_csv(folder.with_suffix(".verdicts"), index=False)
    return table


def simulations(folder: Path) -> None:
    """The verdict alone, which rests on no pipeline."""
    rows = []
    for kind, model, number in product(KINDS, MODELS, range(N_SIMULATIONS)):
        adata, parts = simulated(kind, model, FIRST_SEED + number)
        found = judged(adata, number)
        row = {"kind": kind, "model": model, "all right": shapes_of(found) == parts}
        row |= {"branched": found.n_lineages > 1, "shapes": shapes_of(found)}
        rows.append(row | {"right": found.verdict == verdict_of(parts), "support": found.support})
    table = kept(rows, folder).groupby(["kind", "model"], sort=False)
    show(f"Of {N_SIMULATIONS}", table[["all right", "right", "branched"]].sum().unstack())


def simulated_studies(folder: Path) -> None:
    """The first of the same data in a study, where the grid's trees may add ends."""
    rows = []
    for kind, model, number in product(KINDS[:5], MODELS, range(3)):
        adata, parts = simulated(kind, model, FIRST_SEED + number)
        study = study_of(adata, folder / f"{kind} {model} {number}", **ONE_SUBSET, **NO_CLUSTERS)
        found = [(part["shape"], part["lineages"]) for part in study.summary["parts"]]
        rows.append({"kind": kind, "all right": sorted(found) == parts})
    show("Of 6", pd.DataFrame(rows).groupby("kind").sum())


def cell_types(folder: Path) -> None:
    rows = []
    for name, seed in product(CELL_TYPES, range(5)):
        found = judged(real(name), seed)
        row = {"set": name, "held out": not name.startswith(IN_VIEW), "verdict": found.verdict}
        rows.append(row | {"right": found.verdict == "groups", "support": found.support})
    table = kept(rows, folder).groupby(["held out", "set"])
    show("Of 5 seeds", table.agg({"right": "sum", "support": "min", "verdict": set}))


def _real_study(
    name: str, adata: anndata.AnnData, folder: Path, truth: str, **options: str
) -> tuple:
    """The study, its truth, and a row about its verdict and its consensus."""
    study = study_of(adata, folder / name, **ONE_SUBSET, **NO_CLUSTERS, **options)
    found, facts = consensus_of(study), study.summary
    known = read_truth(adata.obs.loc[found.cells], adata.uns, truth, found.cells)
    row = {"set": name, "held out": not name.startswith(IN_VIEW), "verdict": facts["structure"]}
    row |= {"right": facts["structure"] == "continuous", "support": facts["structure_support"]}
    row["lineages"] = "+".join(str(p["lineages"]) for p in facts["parts"] if p["lineages"])
    row["branched"] = any(part["lineages"] > 1 for part in facts["parts"])
    return study, known, row | scores(known, found)


def branching_sets(folder: Path) -> None:
    rows, peers = [], []
    for name, published in PUBLISHED.items():
        adata = branching(name)
        study, truth, row = _real_study(name, adata, folder, "label", root="root=yes")
        rows.append(row | {"published": published})
        cells = study.table("cells").set_index("cell")
        show(name, pd.crosstab(cells["lineage"], adata.obs["label"]))
        for pipeline in study.table("ranking").query("result == 'trajectory'")["pipeline"]:
            if pipeline.startswith("none/log/") and pipeline.endswith(PEERS):
                own = {"held out": row["held out"], "pipeline": pipeline}
                peers.append(own | scores(truth, study.result(pipeline)))
    show("The consensus", table := kept(rows, folder))
    both, columns = (
        pd.concat([table.assign(pipeline="consensus"), pd.DataFrame(peers)]),
        list(peers[0])[2:],
    )
    show("Means", both.groupby("pipeline")[columns].mean())
    show("By half", both.groupby(["pipeline", "held out"])[columns].mean().unstack())


def linear_sets(folder: Path) -> None:
    """With no root and no time."""
    rows = []
    for path in sorted(SHARED.glob("data/*.h5ad")):
        if "truth" in (adata := real(path.stem)).obs:
            study, truth, row = _real_study(path.stem, adata, folder, "truth")
            ranked = study.table("ranking").query("result == 'trajectory'")["pipeline"]
            own = [scores(truth, study.result(pipeline))["cor_dist"] for pipeline in ranked]
            alone = study.apply("none/none/none/scshaper_plus").obs["pseudotime"]
            guide = scores(truth, Trajectory.line(alone[truth.cells], cells=truth.cells))[
                "cor_dist"
            ]
            rows.append(row | {"scshaper_plus": guide, "top": own[0], "median": np.median(own)})
    show("Linear sets", table := kept(rows, folder).drop(columns="F1_branches"))
    show("Means", table.mean(numeric_only=True))
    show("By half", table.groupby("held out").mean(numeric_only=True))


def support(folder: Path) -> None:
    paths = folder.parent.glob("*.verdicts")
    table = pd.concat(pd.read_csv(path).assign(part=path.stem) for path in paths)
    table["sure"] = table["support"] >= SURE
    show("Right verdicts", table.groupby(["sure", "part"])["right"].agg(["sum", "size"]))
    show("In all", table.groupby("sure")["right"].agg(["sum", "size", "mean"]))


if __name__ == "__main__":
    (root := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    parts = simulations, simulated_studies, cell_types, branching_sets, linear_sets, support
    with prefect_connection(root / "prefect.log"), mock.patch("scsteady.reports.page.write_report"):
        for part in parts:
            if part.__name__ in (sys.argv[2:] or [part.__name__]):
                part(root / part.__name__)
