"""Results and scores in a biologist's words."""

from dataclasses import dataclass

import pandas as pd

from ...core.reading.limits import MAX_CELLS

RESULTS = {"clustering": "clusters", "trajectory": "trajectory", "descendants": "descendants"}
# How two results of each kind are compared.
MEASURES = {
    "clustering": "adjusted Rand index",
    "trajectory": "correlation of distances",
    "descendants": "correlation of descendants",
}
SCALES = {
    "clustering": "adjusted Rand index: 0 is chance, 1 is identical",
    "trajectory": "correlation of distances along them: 0 is unrelated, 1 is identical",
    "descendants": "correlation of cells' likely descendants: 0 is unrelated, 1 is identical",
}
CONFOUNDERS = {
    "depth": "depth",
    "detected": "detected genes",
    "mito": "mitochondrial share",
    "cycle": "the cell cycle",
    "batch": "batch",
    "time": "time",
    "doublet": "doublet score",
}
AXES = {
    "n_hvg": "number of genes",
    "n_pcs": "number of PCs",
    "scale": "scaling of genes",
    "leiden n_neighbors": "number of neighbours",
    "leiden resolution": "resolution",
    "leiden graph": "kind of graph",
}
# Convention, as a reading aid and not a test: the lowest score for each phrase.
BANDS = (
    (0.9, "nearly the same"),
    (0.75, "similar"),
    (0.5, "only partly alike"),
    (-1, "largely different"),
)
HOW_FAR = dict(zip(dict(BANDS).values(), ("yes", "mostly", "partly", "hardly"), strict=True))
SHORTENED = (
    "The most lenient subset runs every pipeline, and each other subset a part of those of "
    "one normalisation, in turn. --exhaustive runs them all."
)
_PLURALS = {"analysis": "analyses", "study": "studies"}
RECURS = 0.75  # Convention: for a cluster's mean Jaccard index, and for a cell's confidence.


@dataclass(frozen=True)
class ScoreWords:
    """`short` names it where datasets are compared, with higher as better.

    `published` marks the scores that Durmaz & Scott compare methods and datasets by.
    """

    short: str
    question: str
    label: str
    meaning: str
    published: bool = True


_ENTROPY_WARNING = (
    " The mean over subsets is above the diagonal, and the variance below. Durmaz & Scott plot one "
    "minus this value, so dark means the same in both. Use it only to compare with their paper: "
    "two identical branching results score near 1 here, because their lineages share a trunk."
)
SCORES = {
    "ari": ScoreWords(
        "ARI",
        "do the same cells end up together?",
        "adjusted Rand index",
        "1 means identical clusters, and 0 no more overlap than chance. Splitting a cluster in two "
        "lowers the score, even if no cell is misplaced.",
    ),
    "pseudotime": ScoreWords(
        "order",
        "are the cells put in the same order?",
        "Spearman correlation of pseudotimes",
        "1 means the same order, and 0 unrelated orders.",
    ),
    "geodesic": ScoreWords(
        "distances",
        "are the same cells near and far along the trajectory?",
        "Spearman correlation of distances along the trajectory",
        "For many pairs of cells we measure how far apart they lie along each trajectory. 1 means "
        "that two results rank these distances alike, and 0 that they are unrelated. Direction "
        "does not matter, so lines and trees can be compared.",
    ),
    "matched_lineages": ScoreWords(
        "matched order",
        "are cells ordered alike along matching lineages?",
        "Spearman correlation on matched lineages",
        "Lineages are paired by the cells that they share, and their orders compared, ignoring "
        "direction. 1 means the same order. Lineages without a partner do not lower the score, so "
        "read it with the number of lineages in the gallery.",
        published=False,
    ),
    "entropy": ScoreWords(
        "1 − entropy",
        "does each lineage's order match one other lineage's?",
        "normalised entropy of correlations",
        "Low if few pairs of lineages correlate, and high if all do equally." + _ENTROPY_WARNING,
    ),
    "jaccard_entropy": ScoreWords(
        "1 − overlap entropy",
        "do each lineage's cells match one other lineage's?",
        "normalised entropy of overlaps",
        "Low if few pairs of lineages overlap, and high if all do equally." + _ENTROPY_WARNING,
        published=False,
    ),
    "transport": ScoreWords(
        "descendants",
        "do cells get the same likely descendants?",
        "Spearman correlation of transition probabilities",
        "Each cell ranks the cells of the next time point as its likely descendants. 1 means that "
        "a typical cell ranks them alike in both results, and 0 that the rankings are unrelated.",
    ),
}


def kind_scored_by(score: str) -> str:
    return {"ari": "clustering", "transport": "descendants"}.get(score, "trajectory")


def in_words(score: float) -> str:
    """How alike two results with this score are."""
    return next(words for lowest, words in BANDS if round(score, 2) >= lowest)


METRICS = {
    "overall": "The geometric mean of cor_dist and featureimp_wcor.",
    "cor_dist": "Spearman's correlation of true and predicted distances between cells.",
    "featureimp_wcor": "featureimp_cor, with genes weighted by their true importance.",
    "featureimp_cor": "The correlation of genes' importances for true and predicted positions.",
    "featureimp_wilcox": "1 − P that the known genes are the more important, by rank sums.",
    "featureimp_ks": "P that the known genes are the less important, by Kolmogorov–Smirnov.",
    "him": "Likeness of the two networks, with their edge lengths.",
    "edge_flip": "How few edges must be added or removed to make the networks the same.",
    "isomorphic": "1 if the networks have the same shape.",
    "F1_branches": "Agreement on which cells share a branch.",
    "F1_milestones": "Agreement on which cells are nearest to the same tip or fork.",
    "rf_mse": "The squared error of a forest that predicts true positions from predicted ones.",
    "rf_rsq": "That forest's mean R².",
    "rf_nmse": "1 − that forest's error, relative to that of the mean.",
    "lm_mse": "As rf_mse, for a straight line.",
    "lm_rsq": "As rf_rsq, for a straight line.",
    "lm_nmse": "As rf_nmse, for a straight line.",
    "abs_pearson": "The size of Pearson's correlation of true and predicted pseudotime.",
    "rmse": "Their root mean squared difference, once both run from 0 to 1 the same way.",
}


def counted(n: int, noun: str) -> str:
    """`1 cluster`, `2 clusters`."""
    return f"{n:,} {noun if n == 1 else _PLURALS.get(noun, f'{noun}s')}"


def percent(share: float) -> str:
    """Never rounded to none or to all."""
    if 0 < share <= 0.005:
        return "under 1%"
    return "over 99%" if 0.995 <= share < 1 else f"{share:.0%}"


def some_of(texts: list[str], most: int = 5) -> str:
    """`joined`, with the number of those that do not fit."""
    return joined(texts if len(texts) <= most + 1 else [*texts[:most], f"{len(texts) - most} more"])


def joined(texts: list[str], word: str = "and") -> str:
    """`a`, `a and b`, `a, b and c`."""
    return f" {word} ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def one_pipeline_sentence(kind: str) -> str:
    return (
        f"Only one usable pipeline gave the {RESULTS[kind]}, so nothing shows whether another "
        "would agree. Add more to the grid."
    )


def by_symbol(table: pd.DataFrame) -> pd.DataFrame:
    """A table in which each `gene` is called by its symbol, where it has one."""
    if "symbol" not in table:
        return table
    return table.assign(gene=table["symbol"].where(table["symbol"] != "", table["gene"]))


def sketch_sentence(sketch: dict[str, int]) -> str:
    """What a study ran on, from `sketch` in its summary."""
    added = sketch["cells"] - sketch["random"]
    chosen = f"{sketch['random']:,} at random, and {added:,} more from small groups"
    return (
        f"The pipelines run on a sketch of {sketch['cells']:,} cells"
        f"{f': {chosen}' if added else ', drawn at random'}. Every other cell gets the answers of "
        "its nearest cells in the sketch. --sketch sets its size, and --exhaustive takes all cells "
        f"of up to {MAX_CELLS:,}."
    )
