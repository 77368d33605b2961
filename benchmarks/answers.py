"""The figures of docs/answers-evidence.md. Takes a folder for finished work, and any parts."""

from common import SHARED

# isort: split
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import anndata
import numpy as np
import pandas as pd

import scsteady
from scsteady.analyses.gene_trends import gene_trends
from scsteady.analyses.structure.verdict import judge_structure
from scsteady.core.reading.counts import counts_of
from scsteady.core.store import Store
from scsteady.flows.outputs import tables
from scsteady.flows.planning.plan import plan_study
from scsteady.flows.prefect.connection import prefect_connection
from scsteady.methods import Counts, Embedding, Expression, create, register

RIGHT_VERDICTS = {
    **dict.fromkeys(("line", "fork", "tree"), ("continuous",)),
    "groups": ("groups",),
    "batches": ("groups", "none"),
    **dict.fromkeys(("factors", "none"), ("none",)),
}
REDUCED = {"subsets": {"mads": [2, 4], "gene_percents": [1]}, "doublets": False}


def show(title: str, table: pd.DataFrame | pd.Series) -> None:
    print(f"\n{title}\n{table.round(3).to_string()}", flush=True)


def varied(structure: str, seed: int, most_cells: int = 1500) -> anndata.AnnData:
    rng = np.random.default_rng([seed, *structure.encode()])
    return scsteady.simulate(
        structure,
        n_cells=int(np.exp(rng.uniform(np.log(150), np.log(most_cells)))),
        n_genes=int(rng.integers(500, 1500)),
        n_parts=int(rng.integers(2, 6)),
        signal=rng.uniform(0.5, 1.5),
        depth=np.exp(rng.uniform(np.log(0.3), np.log(5))),
        depth_spread=rng.uniform(0.1, 0.8),
        seed=1000 + seed,
    )


def study_of(adata: anndata.AnnData, folder: Path, **options: object) -> scsteady.Study:
    return scsteady.run(adata, folder, progress=False, **(REDUCED | options))


def verdicts(folder: Path) -> None:
    def judge(adata: anndata.AnnData) -> dict:
        return judge_structure(counts_of(adata, None), rng=np.random.default_rng(0)).facts()

    rows = [{"kind": k} | judge(varied(k, seed)) for k in RIGHT_VERDICTS for seed in range(20)]
    table = pd.DataFrame(rows)
    table["right"] = [row.verdict in RIGHT_VERDICTS[row.kind] for row in table.itertuples()]
    counts = pd.crosstab(table["kind"], table["verdict"]).join(table.groupby("kind")["right"].sum())
    show("Simulations", counts.join(pd.crosstab(table["kind"], table["lineages"])))
    lines = anndata.read_h5ad(SHARED / "data/cell_lines_3.h5ad")
    alone = {n: judge(lines[lines.obs["label"] == n].copy()) for n in lines.obs["label"].unique()}
    show("One cell line", pd.DataFrame(alone).T[["verdict", "because", "support", "cycle"]])


def simulated_advice(folder: Path) -> None:
    rows = []
    for seed in range(10):
        adata = varied("line", 100 + seed, most_cells=600)
        study = study_of(adata, folder / str(seed))
        cells = (
            study.table("cells")
            .set_index("cell")
            .join(adata.obs["truth"])
            .dropna(subset="pseudotime")
        )
        cells["pseudotime"] *= np.sign(cells["pseudotime"].corr(cells["truth"]))
        fit = np.polyval(np.polyfit(cells["pseudotime"], cells["truth"], 1), cells["pseudotime"])
        errors = {
            "rank": cells["pseudotime"].rank() - cells["truth"].rank(),
            "value": fit - cells["truth"],
        }
        fifth = pd.qcut(cells["pseudotime_confidence"].rank(method="first"), 5, labels=False)
        row = {
            f"{k} error ratio": e[fifth == 0].abs().mean() / e[fifth == 4].abs().mean()
            for k, e in errors.items()
        }

        genes, informative = study.table("genes"), adata.var["informative"]
        robust = genes["gene"][genes["trajectory_frequency"] >= 0.8]
        counts, precisions = counts_of(adata[cells.index], None), []
        for pipeline in study.table("ranking").query("result == 'trajectory'")["pipeline"]:
            result = study.result(pipeline)
            order = pd.Series(result.pseudotime, result.cells)[cells.index].to_numpy()
            precisions.append(
                informative[gene_trends(counts, order)[0]["gene"][: len(robust)]].mean()
            )
        row |= {"robust genes": len(robust), "precision": informative[robust].mean()}
        rows.append(
            row | {"one pipeline's": np.mean(precisions), "the worst one's": min(precisions)}
        )
    show("Simulated lines", pd.DataFrame(rows))
    show("Means", pd.DataFrame(rows).mean())


def _blurred(values: np.ndarray, rng: np.random.Generator, times: float) -> np.ndarray:
    return values + rng.normal(0, times * values.std(axis=0), values.shape)


@register("impute", name="noisy_impute", version=1)
@dataclass(frozen=True)
class NoisyImpute:
    def run(self, counts, *, rng):
        values = counts.values.multiply(rng.lognormal(0, 2.5, counts.values.shape))
        return Counts(values, cells=counts.cells, genes=counts.genes)


@register("normalize", name="noisy_normalize", version=1)
@dataclass(frozen=True)
class NoisyNormalize:
    def run(self, counts, *, rng):
        values = create("log").run(counts, rng=rng).values
        return Expression(_blurred(values, rng, 2.5), cells=counts.cells, genes=counts.genes)


@register("reduce", name="noisy_reduce", version=1)
@dataclass(frozen=True)
class NoisyReduce:
    def run(self, components, *, rng):
        return Embedding(_blurred(components.values[:, :2], rng, 1), cells=components.cells)


def attribution(folder: Path) -> None:
    clean = ["none/log", "none/deconvolution"]
    grids = {
        "impute": {"preprocess": [*clean, "noisy_impute/log"], "reduce": ["pca", "umap"]},
        "normalize": {"preprocess": [*clean, "none/noisy_normalize"], "reduce": ["pca", "umap"]},
        "reduce": {"preprocess": clean, "reduce": ["pca", "umap", "noisy_reduce"]},
    }
    rows = []
    for seed in range(4):
        adata = scsteady.simulate(n_cells=200 + 100 * seed, seed=2000 + seed)
        for stage, grid in grids.items():
            grid = grid | {"method": ["leiden", "scshaper", "slingshot"]}
            table = study_of(adata, folder / str(seed), grid=grid).table("attribution")
            rows += [
                (stage, kind, axis)
                for kind, axis in table.groupby("result")["axis"].first().items()
            ]
    show(
        "The axis named first",
        pd.DataFrame(rows, columns=["noisy", "result", "named"]).value_counts(),
    )


def cost(folder: Path) -> None:
    """What the answers add to a `quick` study on two workers, without start-up and drawing."""
    adata = anndata.read_h5ad(SHARED / "data/pancreas_beta.h5ad")
    one = {"subsets": {"mads": 4, "gene_percents": 1}}
    for name, options in (("all subsets", {}), ("one subset", one)):
        started = time.perf_counter()
        with (
            mock.patch.object(tables, "conclude", _timed(tables.conclude, spent := [])),
            mock.patch("scsteady.flows.study.conclude_early"),  # so that all of it is timed
        ):
            study = scsteady.run(
                adata, folder / name, time="time", workers=2, progress=False, **options
            )
        total, plan = time.perf_counter() - started, plan_study(adata, {"time": "time", **options})
        grid = {step.key for analysis in plan.to_compute for step in analysis.result.lineage()}
        extra = {s.key for _, step in plan.answer_steps for s in step.lineage()} - grid
        added = spent[0] + sum(Store(study.path).record(key).seconds for key in extra) / 2
        show(
            name,
            pd.Series({"seconds": total, "answers": added, "added share": added / (total - added)}),
        )


def _timed(function, spent: list[float]):
    def timed(*arguments: object) -> object:
        started = time.perf_counter()
        result = function(*arguments)
        spent.append(time.perf_counter() - started)
        return result

    return timed


if __name__ == "__main__":
    (root := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    with prefect_connection(root / "prefect.log"), mock.patch("scsteady.reports.page.write_report"):
        for part in (verdicts, simulated_advice, attribution, cost):
            if part.__name__ in sys.argv[2:] or len(sys.argv) == 2:
                part(root / part.__name__)
