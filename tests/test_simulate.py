import numpy as np
import pandas as pd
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
    with pytest.raises(InputError, match="'line', 'fork', 'tree', 'loop'"):
        simulate("ring")


@pytest.mark.parametrize("structure", ["line", "fork", "tree", "groups", "factors", "none"])
def test_batches_change_the_counts_and_not_the_cells(structure):
    plain, flat, strong = (
        simulate(structure, n_genes=100, n_batches=n, batch_effect=effect, make_up="uneven")
        for n, effect in ((1, 1), (3, 0), (3, 1))
    )
    assert not (plain.X != flat.X).nnz
    assert plain.obs["label"].equals(strong.obs["label"])
    spreads = [
        np.log1p(a.to_df().groupby(a.obs["batch"]).mean()).std().median() for a in (flat, strong)
    ]
    assert spreads[1] > 2 * spreads[0]


def test_make_ups():
    def shares(make_up, column="label"):
        obs = simulate("fork", n_cells=2000, n_genes=20, n_batches=4, make_up=make_up).obs
        return pd.crosstab(obs["batch"], obs[column], normalize="index")

    assert shares("even").std().max() < 0.05 < 0.15 < shares("uneven").std().max()
    assert (shares("private")["branch B"] > 0).tolist() == [True, False, False, False]
    assert (shares("nested", "time").max(axis=1) == 1).all()
    with pytest.raises(InputError, match="at least 4"):
        simulate(n_batches=2, make_up="nested")


@pytest.mark.parametrize("structure", ["groups", "types"])
def test_types_have_their_shares_and_doublets_two_cells_counts(structure):
    adata = simulate(structure, n_cells=1000, n_genes=200, shares=[90, 9, 1], doublets=0.1)
    assert adata.obs["label"].value_counts(sort=False).tolist() == [900, 90, 10]
    depth = pd.Series(adata.X.sum(axis=1).A1).groupby(adata.obs["doublet"].to_numpy())
    assert depth.size()[True] == 100
    assert depth.mean()[True] / depth.mean()[False] == pytest.approx(2, abs=0.15)
    with pytest.raises(InputError, match="shares must be positive"):
        simulate(structure, shares=[1, 0])
