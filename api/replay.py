"""Running one pipeline in this process, and handing its results over as AnnData."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import anndata
import numpy as np
import pandas as pd
import scipy
from threadpoolctl import threadpool_limits

from ..core.errors import InputError, note
from ..core.pipeline_table import REDUCE
from ..core.reading.annotations import writable
from ..core.steps import Step, perform
from ..core.store import Record, Store
from ..core.trajectory import Trajectory
from ..core.values import Clusters, Counts, Embedding, Expression, Transport
from ..flows.planning.step_builder import StepBuilder
from ..methods.pipeline import Pipeline


class Replay:
    """Computes steps once each, unless `store` holds them, and gathers their notes."""

    def __init__(self, store: Store | None = None) -> None:
        self.notes: list[str] = []
        self._store = store
        self._values: dict[str, Any] = {}

    def value(self, step: Step) -> Any:
        if step.compute is None:
            return step.value
        if step.key not in self._values:
            store = self._store
            record: Record | None = store.record(step.key) if store and not step.scratch else None
            if store and record:
                self._values[step.key] = store.load(step.key)
            else:
                inputs = {role: self.value(parent) for role, parent in step.inputs.items()}
                self._values[step.key], record = perform(step.compute, step.identity, inputs)
            self.notes.extend(f"{step.name}: {text}" for text in record.notes)
        return self._values[step.key]


def replay(
    builder: StepBuilder,
    pipeline: Pipeline,
    obs: pd.DataFrame,
    store: Store | None = None,
    stored: Mapping[str, str] | None = None,
) -> anndata.AnnData:
    """The pipeline's outputs on the builder's cells, in the file's order.

    `obs` annotates all of the dataset's cells. Results that `store` holds are not computed again,
    and `stored` may give their keys by stage.
    """
    if problem := builder.unmet_need(pipeline):
        raise InputError(f"{pipeline.id} cannot run: {problem}.")
    steps = builder.steps(pipeline)
    for stage, key in (stored or {}).items():
        if store and store.record(key):
            steps[stage] = replace(steps[stage], key=key)
    replayed = Replay(store)
    notes = replayed.notes

    # One thread, as in a study's workers, so that the numbers are the same to the last digit.
    with threadpool_limits(1):
        # By type, so that the last stage to give one has the say.
        results = {
            pipeline.choices[stage].plugin.spec.gives: replayed.value(step)
            for stage, step in steps.items()
        }
        counts: Counts = results.get(Counts) or replayed.value(builder.counts)
    for text in notes:
        note(text)

    adata = anndata.AnnData(
        results[Expression].values
        if Expression in results
        else scipy.sparse.csr_matrix(counts.values),
        obs=writable(obs.iloc[builder.cells]).set_axis(pd.Index(counts.cells.tolist())),
        var=pd.DataFrame(index=counts.genes.tolist()),
        uns={"scsteady": {"pipeline": pipeline.id, "seed": builder.settings.seed, "notes": notes}},
    )
    if Embedding in results:
        adata.obsm[f"X_{pipeline.choices[REDUCE].name}"] = results[Embedding].values
    result = results.get(Clusters) or results.get(Trajectory) or results.get(Transport)
    if result is not None:
        rooted = pipeline.method.uses("root", given=builder.dataset.root is not None)
        _add_result(adata, result, np.empty(0, dtype=int) if rooted else builder.early_cells())
    return adata[np.argsort(builder.cells), np.argsort(builder.genes)].copy()


def _add_result(adata: anndata.AnnData, result: Any, early: np.ndarray) -> None:
    if isinstance(result, Clusters):
        names = np.unique(result.labels[result.labels >= 0])
        codes = np.where(result.labels < 0, -1, np.searchsorted(names, result.labels))
        adata.obs["cluster"] = pd.Categorical.from_codes(codes, names.astype(str))
    elif isinstance(result, Trajectory):
        adata.obs["pseudotime"] = result.pseudotime_from(early)
        if result.uncertainty is not None:
            adata.obs["pseudotime_uncertainty"] = result.uncertainty
        if result.lineages is not None:
            adata.obsm["lineage_pseudotime"] = result.lineages
    elif isinstance(result, Transport):
        adata.obs["growth"] = result.growth
        transport = scipy.sparse.lil_matrix((adata.n_obs, adata.n_obs), dtype=np.float32)
        for _, rows, targets in result.intervals():
            probability = np.exp(result.log_probability[rows, : len(targets)])
            transport[np.ix_(result.sources[rows], targets)] = probability
        adata.obsp["transport"] = transport.tocsr()
