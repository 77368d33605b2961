"""Where each value lies in an AnnData. Library recipes, users' functions and scripts share this."""

from typing import TYPE_CHECKING, Any

import numpy as np
import scipy

from ..core.batches.design import renumbered
from ..core.implicit import ImplicitExpression
from ..core.sparse import to_sparse
from ..core.trajectory import Trajectory
from ..core.values import (
    Batches,
    Clusters,
    Components,
    Counts,
    Embedding,
    Expression,
    GeneRanking,
    Groups,
    Root,
    Transport,
    Value,
)

if TYPE_CHECKING:
    from anndata import AnnData

COUNTS, SELECTED, PCA = "counts", "highly_variable", "X_pca"
CLUSTER, PSEUDOTIME, RUNS = "cluster", "pseudotime", "pseudotime_runs"
FATES = "fate_probabilities"


def new_anndata(data: Value, basis: str = PCA) -> AnnData:
    """A private, writable copy of a step's input. Coordinates go to `obsm[basis]`."""
    import anndata
    import pandas as pd

    genes = getattr(data, "genes", np.empty(0, dtype=str))
    obs, var = (pd.DataFrame(index=pd.Index(n.tolist(), dtype=str)) for n in (data.cells, genes))
    adata = anndata.AnnData(obs=obs, var=var)
    put(adata, data, basis)
    return adata


def put(adata: AnnData, value: Value, key: str) -> None:
    """Store a copy of a value. `key` names its place in `obs` or `obsm`, if it goes there."""
    import pandas as pd

    match value:
        case Counts():
            adata.X, adata.layers[COUNTS] = matrix_of(value), matrix_of(value)
        case Expression():
            adata.X = matrix_of(value)
        case GeneRanking():
            adata.var[SELECTED] = np.isin(np.arange(adata.n_vars), value.order)
        case Embedding():
            adata.obsm[key] = value.values.copy()
        case Groups():
            adata.obs[key] = pd.Categorical.from_codes(value.labels, value.names)
        case Batches():
            for name, labels in ((key, value.labels), (f"{key}_block", value.blocks)):
                put(adata, Clusters(labels, cells=value.cells), name)
            adata.uns[f"{key}_confounded"] = value.confounded
        case Clusters():
            names = np.unique(value.labels[value.labels >= 0])
            codes = np.where(value.labels < 0, -1, np.searchsorted(names, value.labels))
            adata.obs[key] = pd.Categorical.from_codes(codes, names.astype(str))
        case Root():
            ranks = np.full(adata.n_obs, np.nan)
            ranks[value.positions] = np.arange(len(value.positions))
            adata.obs[key] = ranks
        case Trajectory():
            adata.obs[key] = value.pseudotime.copy()
            if value.fates is not None:
                adata.obsm[FATES] = value.fates.copy()
            if value.uncertainty is not None:
                adata.obs[f"{key}_uncertainty"] = value.uncertainty.copy()
            if value.lineages is not None:
                adata.obsm[f"lineage_{key}"] = value.lineages.copy()
        case Transport():
            adata.obs["growth"] = value.growth.copy()
            transport = scipy.sparse.lil_matrix((adata.n_obs, adata.n_obs), dtype=np.float32)
            for _, rows, targets in value.intervals():
                probability = np.exp(value.log_probability[rows, : len(targets)])
                transport[np.ix_(value.sources[rows], targets)] = probability
            adata.obsp["transport"] = transport.tocsr()
        case _:
            raise TypeError(f"{type(value).__name__} has no place in an AnnData")


def get(adata: AnnData, kind: type[Value], key: str) -> Any:
    """The value of this type that `put`, or a recipe, left there."""
    cells, genes = adata.obs_names.to_numpy(str), adata.var_names.to_numpy(str)
    if kind is Counts:
        return Counts(adata.layers.get(COUNTS, adata.X), cells=cells, genes=genes)
    if kind is Expression:
        return as_expression(adata.X, cells, genes)
    if kind is GeneRanking:
        return GeneRanking(np.flatnonzero(adata.var[SELECTED]), cells=cells, genes=genes)
    if kind is Components:
        n_genes = adata.var[SELECTED].sum() if SELECTED in adata.var else adata.n_vars
        return Components(adata.obsm[key], n_genes, cells=cells)
    if kind is Embedding:
        return Embedding(adata.obsm[key], cells=cells)
    if kind is Root:
        return Root(np.argsort(adata.obs[key].to_numpy())[: adata.obs[key].count()], cells=cells)
    if kind is Trajectory:
        return Trajectory.line(
            adata.obs[key],
            cells=cells,
            replicates=adata.obsm.get(RUNS),
            fates=adata.obsm.get(FATES),
        )
    labels = adata.obs[key].astype("category").cat
    if kind is Batches:
        blocks = renumbered(np.asarray(adata.obs.get(f"{key}_block", np.zeros(adata.n_obs))))
        confounded = adata.uns.get(f"{key}_confounded", False)
        return Batches(renumbered(labels.codes), blocks, confounded, cells=cells)
    if kind is Groups:
        return Groups(labels.codes, labels.categories.to_numpy(str), cells=cells)
    return Clusters(labels.codes, cells=cells)


def matrix_of(value: Counts | Expression) -> Any:
    """A copy that scanpy handles well: sparse where the value is, and never a sparse array."""
    own: Any = value
    if isinstance(value, ImplicitExpression) and own.formula == "identity":
        return scipy.sparse.csr_matrix(own.source, copy=True)
    if isinstance(value, Counts):
        return scipy.sparse.csr_matrix(value.values, copy=True)
    return value.columns(np.arange(len(value.genes)))


def as_expression(matrix: Any, cells: np.ndarray, genes: np.ndarray) -> Expression:
    """A sparse matrix stays sparse."""
    if scipy.sparse.issparse(matrix):
        return ImplicitExpression(to_sparse(matrix), cells=cells, genes=genes)
    return Expression(matrix, cells=cells, genes=genes)
