"""Negative binomial counts around a known structure."""

import anndata
import numpy as np
import pandas as pd
import scipy

from ..core.errors import InputError, listing

STRUCTURES = ("line", "fork", "groups", "none")
_FORK_AT = 0.4
_N_GROUPS = 3
_INFORMATIVE_SHARE = 0.4


def simulate(
    structure: str = "line",
    *,
    n_cells: int = 300,
    n_genes: int = 1000,
    n_times: int = 4,
    signal: float = 1.0,
    depth: float = 3.0,
    depth_spread: float = 0.35,
    dispersion: float = 0.2,
    seed: int = 0,
) -> anndata.AnnData:
    """Simulate a count matrix whose structure is known.

    Parameters
    ----------
    structure
        `line`, `fork` (a trunk and two branches), `groups` (three, unconnected) or `none`.
    n_cells, n_genes
        The size of the matrix.
    n_times
        The number of time points. They follow the true position loosely, as sampling days do,
        and are unrelated to expression for `groups` and `none`.
    signal
        Scales the log fold changes of the informative 40% of genes.
    depth
        The mean count per gene in a typical cell.
    depth_spread
        The standard deviation of the cells' log depth.
    dispersion
        The negative binomial's φ in variance = μ + φμ².
    seed
        Equal seeds give equal data.

    Returns
    -------
    Counts in `X`. `obs` has `time` (an ordered category), `label` (the branch or group),
    `size_factor`, and for a line or fork `truth`, the distance from the start between 0 and 1.
    `var` has `informative`.

    Examples
    --------
    >>> simulate("fork", n_cells=50, n_genes=80).obs["label"].cat.categories.tolist()
    ['branch A', 'branch B', 'trunk']
    """
    if structure not in STRUCTURES:
        raise InputError(f"Unknown structure {structure!r}. Choose from {listing(STRUCTURES)}.")
    rng = np.random.default_rng(seed)
    position = rng.random(n_cells)
    n_informative = 0 if structure == "none" else int(_INFORMATIVE_SHARE * n_genes)
    informative = rng.permutation(n_genes) < n_informative
    label, effect = _effects(structure, position, n_informative, rng)
    baseline = rng.normal(0, 1.4, n_genes)
    size_factor = rng.lognormal(0, depth_spread, n_cells)

    blocks = []
    for rows in np.array_split(np.arange(n_cells), 1 + n_cells * n_genes // 5_000_000):
        log_mean = np.tile(baseline, (len(rows), 1))
        log_mean[:, informative] += signal * effect[rows]
        mean = scipy.special.softmax(log_mean, axis=1) * depth * n_genes * size_factor[rows, None]
        counts = rng.poisson(rng.gamma(1 / dispersion, mean * dispersion))
        blocks.append(scipy.sparse.csr_matrix(counts.astype(np.int32)))

    sampled_at = np.argsort(np.argsort(position + rng.normal(0, 0.08, n_cells)))
    days = [f"day {2 * index}" for index in range(n_times)]
    obs = pd.DataFrame(
        {
            "time": pd.Categorical.from_codes(sampled_at * n_times // n_cells, days, ordered=True),
            "label": pd.Categorical(label),
            "size_factor": size_factor,
        },
        index=[f"cell{index}" for index in range(n_cells)],
    )
    if structure in ("line", "fork"):
        obs["truth"] = position
    var = pd.DataFrame({"informative": informative}, index=[f"gene{i}" for i in range(n_genes)])
    return anndata.AnnData(scipy.sparse.vstack(blocks, format="csr"), obs=obs, var=var)


def _effects(
    structure: str, position: np.ndarray, n_genes: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's label, and its log fold changes in the informative genes."""
    if structure == "groups":
        group = rng.permutation(len(position)) % _N_GROUPS
        names = np.array([f"group {index + 1}" for index in range(_N_GROUPS)])
        return names[group], rng.normal(0, 0.8, (_N_GROUPS, n_genes))[group]
    if structure != "fork":
        return np.full(len(position), structure), _programme(position, n_genes, rng)
    on_b = rng.random(len(position)) < 0.5
    progress = np.maximum(position - _FORK_AT, 0) / (1 - _FORK_AT)
    a, b, trunk = ((n_genes + part) // 3 for part in range(3))
    effect = np.hstack(
        [
            _programme(np.minimum(position / _FORK_AT, 1), trunk, rng),
            _programme(progress * ~on_b, a, rng),
            _programme(progress * on_b, b, rng),
        ]
    )
    return np.where(progress == 0, "trunk", np.where(on_b, "branch B", "branch A")), effect


def _programme(progress: np.ndarray, n_genes: int, rng: np.random.Generator) -> np.ndarray:
    """Genes that switch on or off, or pulse, as `progress` goes from 0 to 1."""
    phase = (progress[:, None] - rng.random(n_genes)) / rng.uniform(0.08, 0.2, n_genes)
    shape = np.where(
        rng.random(n_genes) < 0.25, np.exp(-(phase**2) / 2), scipy.special.expit(phase)
    )
    return (shape - 0.5) * rng.choice([-1, 1], n_genes) * rng.uniform(1, 3, n_genes)
