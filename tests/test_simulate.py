import numpy as np
import pytest

from scsteady import InputError, simulate

from helpers import pearson, spearman


def test_counts_are_negative_binomial_around_uneven_depth():
    adata = simulate("none", n_cells=2000, n_genes=200, dispersion=0.3)
    counts, factor = adata.X.toarray(), adata.obs["size_factor"].to_numpy()
    assert pearson(counts.sum(axis=1), factor) > 0.9
    assert np.log(factor).std() == pytest.approx(0.35, abs=0.02)
    mean = np.outer(factor, counts.sum(axis=0) / factor.sum())
    dispersion = ((counts - mean) ** 2 - mean).sum(axis=0) / (mean**2).sum(axis=0)
    assert np.median(dispersion) == pytest.approx(0.3, abs=0.03)


def test_time_and_informative_genes_follow_the_truth():
    adata = simulate("line", n_genes=300)
    assert spearman(adata.obs["time"].cat.codes, adata.obs["truth"]) > 0.9
    shares = adata.X.toarray() / adata.obs[["size_factor"]].to_numpy()
    follows = np.abs([pearson(gene, adata.obs["truth"]) for gene in shares.T])
    informative = adata.var["informative"]
    assert follows[informative].mean() > 3 * follows[~informative].mean()


def test_seeds_and_names():
    assert not (simulate(seed=4).X != simulate(seed=4).X).nnz
    with pytest.raises(InputError, match="'line', 'fork', 'tree', 'groups'"):
        simulate("loop")
