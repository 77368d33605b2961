"""All metrics of one prediction, as steps of a benchmark."""

import numpy as np

from ...core.trajectory import Trajectory
from ...core.values import Expression, Table
from .forest import rank_levels
from .importance import enrichment_scores, gene_importances, importance_scores
from .milestones import Milestones
from .positions import cor_dist, f1_score, prediction_scores, pseudotime_scores
from .topology import topology_scores

METRICS = (
    *("cor_dist", "featureimp_wcor", "featureimp_cor", "featureimp_wilcox", "featureimp_ks"),
    *("him", "edge_flip", "isomorphic", "F1_branches", "F1_milestones"),
    *("rf_mse", "rf_rsq", "rf_nmse", "lm_mse", "lm_rsq", "lm_nmse", "abs_pearson", "rmse"),
    "overall",
)
ERRORS = ("rf_mse", "lm_mse", "rmse")  # lower is better
_N_WAYPOINTS = 100


def true_genes(*, truth: Trajectory, expression: Expression, rng: np.random.Generator) -> Table:
    """What every prediction on a dataset is held against: its genes' ranks and importances."""
    network = Milestones.of(truth)
    levels = rank_levels(expression.values[network.placed])
    importance = gene_importances(network.take(network.placed), levels, rng)
    return Table({"levels": levels, "importance": importance})


def score_prediction(
    *,
    truth: Trajectory,
    prediction: Trajectory,
    genes: Table | None = None,
    known: Table | None = None,
    rng: np.random.Generator,
) -> Table:
    """One row of metrics, over the cells whose truth is known.

    Without `genes`, from `true_genes`, only distances and pseudotimes are compared. `known` marks
    the genes that really follow the trajectory.
    """
    cells = np.flatnonzero(~np.isnan(truth.offset))
    true, predicted = (Milestones.of(each).take(cells) for each in (truth, prediction))
    waypoints = np.union1d(*(each.waypoints(_N_WAYPOINTS, rng) for each in (true, predicted)))
    scores = {"cor_dist": cor_dist(truth, prediction, cells[waypoints], rng)}
    earliest = cells[truth.pseudotime[cells] <= np.quantile(truth.pseudotime[cells], 0.1)]
    scores |= pseudotime_scores(truth.pseudotime, prediction.pseudotime_from(earliest))
    if genes is not None:
        importance = gene_importances(predicted, genes.columns["levels"], rng)
        scores |= importance_scores(genes.columns["importance"], importance)
        scores |= enrichment_scores(importance, known.columns["known"]) if known else {}
        scores |= topology_scores(true, predicted) | prediction_scores(true, predicted, rng)
        scores["F1_branches"] = f1_score(true.branches(), predicted.branches())
        scores["F1_milestones"] = f1_score(true.nearest(), predicted.nearest())
        scores["overall"] = np.sqrt(scores["cor_dist"] * scores["featureimp_wcor"])
    return Table({name: np.array([score], dtype=np.float64) for name, score in scores.items()})
