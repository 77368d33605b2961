"""The figures of docs/batches.md. Takes a folder for finished work, and any parts."""

from common import SHARED, yardstick

# isort: split
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import anndata
import numpy as np
import pandas as pd
from answers import show, study_of
from sklearn.metrics import adjusted_rand_score

import scsteady
from scsteady.analyses.accuracy.metrics import score_prediction
from scsteady.analyses.clusters.matching import best_matches
from scsteady.analyses.structure.verdict import judge_structure
from scsteady.core.dataset import Dataset
from scsteady.core.reading.truth import read_truth
from scsteady.flows.prefect.connection import prefect_connection
from scsteady.methods import Trajectory

CELL_TYPES = (
    *("pbmc_ifnb_kang", "pbmc_donors_ifnb_kang", "pbmc_donors_kang"),
    *("cell_lines_protocols", "esc_media_kolodziejczyk"),
)
# The rules were chosen with the other sets in view.
HELD_OUT = (
    *("cell_lines_protocols", "esc_media_kolodziejczyk", "cardiomyocyte_ipsc"),
    *("germline_female_weeks", "germline_male_weeks"),
    *("dentate_gyrus", "oligodendrocyte", "mammary_endothelium"),
)
ORDERED = (
    *("pancreas_alpha", "pancreas_beta", "dendritic_lps", "dendritic_pam", "dendritic_pic"),
    *("epidermis_ife", "epidermis_spatial", "epidermis_uhf", "hsc_old"),
    *HELD_OUT[2:],
)
N_SIMULATIONS, FIRST_SEED = 20, 6000
ONE_SUBSET = {"subsets": {"mads": 4, "gene_percents": 1}, "repeats": 1, "workers": 1}
CLUSTERS_ONLY = {"grid": {"method": "leiden"}}
NO_CLUSTERS = {"grid": {"exclude": "*/*/*/leiden"}}


def real(name: str) -> anndata.AnnData:
    return anndata.read_h5ad(SHARED / f"data/{name}.h5ad")


def simulated(structure: str, make_up: str, number: int, *, effect: bool = True) -> anndata.AnnData:
    """Without `effect`, the same cells as if the batches changed nothing."""
    rng = np.random.default_rng([FIRST_SEED + number, *structure.encode()])
    return scsteady.simulate(
        structure,
        n_cells=int(rng.integers(300, 700)),
        n_genes=int(rng.integers(600, 1200)),
        n_parts=int(rng.integers(3, 9)),
        signal=rng.uniform(0.7, 1.4),
        depth=np.exp(rng.uniform(np.log(0.5), np.log(4))),
        depth_spread=rng.uniform(0.2, 0.6),
        n_batches=int(rng.integers(2, 6)),
        batch_effect=rng.uniform(0.5, 1) * effect,
        make_up=make_up,
        seed=FIRST_SEED + number,
    )


def cells_of(study: scsteady.Study, adata: anndata.AnnData) -> pd.DataFrame:
    cells = study.table("cells").set_index("cell")
    kept = (cells["cluster"] != "") | cells["pseudotime"].notna()
    return cells[kept].join(adata.obs, rsuffix="_given")


def consensus_of(study: scsteady.Study) -> Trajectory:
    """From `cells.csv`, with its parts and their lineages."""
    names = study.result(study.analyses.query("status == 'done'")["pipeline"].iloc[0]).cells
    cells, parts = study.table("cells").set_index("cell").loc[names], []
    if study.summary["structure"] != "continuous":  # the forced ordering
        return Trajectory.line(cells["pseudotime"], cells=names)
    for _, own in cells.reset_index().dropna(subset="pseudotime").groupby("part"):
        on, rows = own["lineage"].str.get_dummies("+").to_numpy(float), own.index.to_numpy()
        times = own[["pseudotime"]].to_numpy() * on
        parts.append((rows, Trajectory.from_lineages(times, on, cells=names[rows])))
    return Trajectory.of_parts(parts, cells=names)


def cor_dist(study: scsteady.Study, adata: anndata.AnnData) -> float:
    found = consensus_of(study)
    truth = read_truth(adata.obs.loc[found.cells], adata.uns, "truth", found.cells)
    scores = score_prediction(truth=truth, prediction=found, rng=np.random.default_rng(0))
    return scores.columns["cor_dist"][0]


def scanpy_ari(adata: anndata.AnnData, pipeline: str, **options: object) -> float:
    out = scsteady.apply(adata, pipeline, engine="library", **options)
    return adjusted_rand_score(out.obs["label"], out.obs["cluster"])


def cell_types(folder: Path) -> None:
    rows = {}
    for name in CELL_TYPES:
        adata = real(name)
        row = rows[name] = {"held out": name in HELD_OUT}
        row["scanpy"] = scanpy_ari(adata, "none/log/pca/leiden")
        row["scanpy, Harmony"] = scanpy_ari(adata, "none/log+harmony/pca/leiden", batch="batch")
        for label, options in (("without", {}), ("with", {"batch": "batch"})):
            study = study_of(adata, folder / name / label, **CLUSTERS_ONLY, **options)
            cells = cells_of(study, adata)
            row[label] = adjusted_rand_score(cells["label"], cells["cluster"])
        row |= {"clusters": cells["cluster"].nunique(), "types": cells["label"].nunique()}
    table = pd.DataFrame(rows).T.infer_objects()
    show("ARI of the consensus", table)
    show("Means of the strong batches", table.drop("pbmc_donors_kang").mean())


def no_harm(folder: Path) -> None:
    rows = {}
    for name in ORDERED:
        adata = real(name)
        given = {"time": "time"} if "time" in adata.obs else {}
        row = rows[name] = {"held out": name in HELD_OUT, "time course": bool(given)}
        for label, options in (("without", {}), ("with", {"batch": "batch"})):
            study = study_of(
                adata, folder / name / label, **ONE_SUBSET, **NO_CLUSTERS, **given, **options
            )
            row[label] = cor_dist(study, adata)
            row[f"verdict {label}"] = study.summary["structure"]
        row["change"] = row["with"] - row["without"]
    table = pd.DataFrame(rows).T.infer_objects()
    show("cor_dist of the consensus", table)
    show("Means", table.groupby(["time course", "held out"]).mean(numeric_only=True))


def lines(folder: Path) -> None:
    _trajectories("line", folder)


def forks(folder: Path) -> None:
    _trajectories("fork", folder)


def _trajectories(structure: str, folder: Path) -> None:
    rows = []
    for number in range(N_SIMULATIONS):
        make_up = ("even", "uneven")[number % 2]
        row = {"make-up": make_up}
        for label, options in (("no batches", {}), ("batches", {"batch": "batch"})):
            adata = simulated(structure, make_up, number, effect=bool(options))
            place = folder / str(number) / label
            study = study_of(adata, place, **ONE_SUBSET, **NO_CLUSTERS, **options)
            row[label] = cor_dist(study, adata)
            lineages = study.summary["answers"]["structure"].get("lineages")
            row[f"shape, {label}"] = lineages == 1 + (structure == "fork")
        rows.append(row | {"within 0.05": row["batches"] >= row["no batches"] - 0.05})
    show(f"cor_dist of the consensus on each {structure}", table := pd.DataFrame(rows))
    show("Means", table.mean(numeric_only=True))


def batches_alone(folder: Path) -> None:
    verdicts = []
    for number in range(N_SIMULATIONS):
        weak = scsteady.simulate("batches", n_parts=2 + number % 5, seed=FIRST_SEED + number)
        cases = {"weak": (weak, "label"), "strong": (simulated("none", "even", number), "batch")}
        for kind, (adata, column) in cases.items():
            data = Dataset.from_anndata(adata, adata.obs, batch=[column])
            found = judge_structure(data.counts, batch=data.batches, rng=np.random.default_rng(0))
            verdicts.append((kind, found.verdict))
    show("Verdicts", pd.DataFrame(verdicts, columns=["batches", "verdict"]).value_counts())


def private(folder: Path) -> None:
    """In every other simulation the private group is cut to a quarter of its size."""
    rows = []
    for number in range(N_SIMULATIONS):
        adata = simulated("groups", "private", number)
        adata = adata[~adata.obs["private"] | (np.arange(adata.n_obs) % 4 < 4 - 3 * (number % 2))]
        options = ONE_SUBSET | CLUSTERS_ONLY | {"batch": "batch"}
        study = study_of(adata.copy(), folder / str(number), **options)
        cells, clusters = cells_of(study, adata), study.table("clusters").set_index("cluster")
        match, jaccard = best_matches(
            1 * cells["private"].to_numpy(), cells["cluster"].to_numpy(int)
        )
        rows.append(
            {
                "cells": cells["private"].sum(),
                "Jaccard": jaccard[1],
                "survives": jaccard[1] >= 0.8,
                "flagged": clusters["samples"][str(match[1])] == 1,
                "others flagged": (clusters["samples"].drop(str(match[1])) == 1).sum(),
                "ARI": adjusted_rand_score(cells["label"], cells["cluster"]),
            }
        )
    show("A group in one batch", table := pd.DataFrame(rows))
    show("Sums", table.sum())


def cost(folder: Path) -> None:
    """A whole default study, without and with its batches."""
    fork = scsteady.simulate("fork", n_cells=600, n_genes=6000, depth=0.4, n_batches=4, seed=77)
    row = {"yardstick": yardstick()}
    for label, options in (("without", {}), ("with", {"batch": "batch"})):
        with tempfile.TemporaryDirectory(dir=folder.parent) as fresh:
            started = time.perf_counter()
            scsteady.run(fork, fresh, time="time", workers=2, progress=False, **options)
            row[label] = time.perf_counter() - started
    show("Seconds", pd.Series(row | {"ratio": row["with"] / row["without"]}))


if __name__ == "__main__":
    (root := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    wanted = sys.argv[2:]
    with prefect_connection(root / "prefect.log"):
        with mock.patch("scsteady.reports.page.write_report"):
            for part in (cell_types, no_harm, lines, forks, batches_alone, private):
                if not wanted or part.__name__ in wanted:
                    part(root / part.__name__)
        if not wanted or "cost" in wanted:
            cost(root / "cost")
