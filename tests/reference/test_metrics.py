"""The accuracy metrics against dyneval's values, and the paired test against the paper's."""

import numpy as np
import pandas as pd
import pytest

from scsteady.analyses.accuracy.metrics import score_prediction, true_genes
from scsteady.analyses.accuracy.paired_tests import paired_tests
from scsteady.analyses.accuracy.positions import cor_dist
from scsteady.methods import Expression, Trajectory

from helpers import names, pearson

PAIRS = [("line", name) for name in ("noisy", "warped", "folded")]
PAIRS += [("fork", name) for name in ("flat", "refork", "twofork")]
TOLERANCES = {
    "cor_dist": 0.05,
    "rf_rsq": 0.02,
    "rf_nmse": 0.02,
    "rf_mse": 0.002,
    "featureimp_cor": 0.06,
    "featureimp_wcor": 0.12,
}


@pytest.fixture(scope="module")
def reference(shared):
    return dict(np.load(shared / "reference/trajectories/metrics.npz"))


def stored(reference, name):
    network, edge = reference[f"{name}_network"], reference[f"{name}_edge"].astype(int)
    lengths = network[:, 2].astype(float)
    offset = reference[f"{name}_position"] * lengths[edge]
    return Trajectory.network(network[:, :2], lengths, edge, offset, cells=names(len(edge)))


@pytest.mark.parametrize(("truth_name", "name"), PAIRS)
def test_every_metric_matches_dyneval(shared, reference, truth_name, name):
    table = pd.read_csv(shared / "reference/trajectories/metrics_scores.csv")
    table = table.rename(columns={"correlation": "cor_dist"}).set_index(["prediction", "seed"])
    expected = table.drop(columns="truth").loc[name]
    truth, prediction = stored(reference, truth_name), stored(reference, name)
    rng, values = np.random.default_rng(0), reference[f"{truth_name}_expression"]
    expression = Expression(values, cells=truth.cells, genes=names(values.shape[1]))
    genes = true_genes(truth=truth, expression=expression, rng=rng)
    importance = reference[f"{truth_name}_importance"]
    assert pearson(genes.columns["importance"], importance) > 0.99
    assert genes.columns["importance"].sum() == pytest.approx(importance.sum(), rel=0.02)

    scores = score_prediction(truth=truth, prediction=prediction, genes=genes, rng=rng).columns
    for metric, value in expected.mean().items():
        assert scores[metric][0] == pytest.approx(value, abs=TOLERANCES.get(metric, 1e-6)), metric
    waypoints = reference[f"{name}_waypoints"].astype(int)
    exact = cor_dist(truth, prediction, waypoints, rng)
    assert exact == pytest.approx(expected.loc[1, "cor_dist"], abs=1e-6)


def test_the_papers_scores_paired_by_name(shared):
    scores = pd.read_csv(shared / "reference/scshaper_paper_scores.csv")
    tests = paired_tests(scores.sample(frac=1, random_state=0), ["cor_dist"], "dataset")
    tests = tests[tests["method"] == "scShaper"].set_index("other")
    assert tests.loc["Embeddr", "p_value"] == pytest.approx(0.0065, rel=0.01)
    assert tests.loc["Slingshot", "p_value"] == pytest.approx(0.00075, rel=0.01)
    assert tests.loc[["Embeddr", "Slingshot"], "pairs"].tolist() == [68, 69]
