"""Negative binomial counts around a known structure."""

from collections.abc import Sequence

import anndata
import numpy as np
import pandas as pd
import scipy

from ..core.errors import InputError, listing
from ._batches import MAKE_UPS, BatchEffect, assign_batches
from ._networks import LOOP, MODELS, Edge, on_network
from ._types import dealt, partners, related_types

STRUCTURES = (
    *("line", "fork", "tree", "loop", "network"),
    *("groups", "types", "factors", "batches", "none"),
)
# Each branch's parent, and the stretch of the true position that it covers.
_BRANCHES: dict[str, dict[str, tuple[str, float, float]]] = {
    "line": {"line": ("", 0, 1)},
    "fork": {"trunk": ("", 0, 0.4), "branch A": ("trunk", 0.4, 1), "branch B": ("trunk", 0.4, 1)},
    "tree": {
        "trunk": ("", 0, 0.3),
        "branch A": ("trunk", 0.3, 1),
        "branch B": ("trunk", 0.3, 0.6),
        "branch C": ("branch B", 0.6, 1),
        "branch D": ("branch B", 0.6, 1),
    },
}
_INFORMATIVE_SHARE = 0.4
_CURLING_SHARE = 0.8
_SOUP_CELLS = 500


def simulate(
    structure: str = "line",
    *,
    n_cells: int = 300,
    n_genes: int = 1000,
    n_times: int = 4,
    n_parts: int = 3,
    shares: Sequence[float] | None = None,
    network: Sequence[Edge] = (),
    model: str = "programmes",
    doublets: float = 0.0,
    ambient: float = 0.0,
    curl: float = 0.0,
    signal: float = 1.0,
    depth: float = 3.0,
    depth_spread: float = 0.35,
    dispersion: float = 0.2,
    n_batches: int = 1,
    batch_effect: float = 0.6,
    make_up: str = "even",
    seed: int = 0,
) -> anndata.AnnData:
    """Simulate a count matrix whose structure is known.

    Parameters
    ----------
    structure
        A trajectory: `line`, `fork` (a trunk and two branches), `tree` (a second fork on one
        branch), `loop`, or any `network`. Or no trajectory: `groups` (unconnected), `types`
        (unconnected but related, each with variation of its own), `factors` (independent and
        normal), `batches` (small shifts in every gene) or `none` (depth alone).
    n_cells, n_genes
        The size of the matrix.
    n_times
        The number of time points. They follow the true position loosely, as sampling days do,
        and are unrelated to expression where there is no trajectory.
    n_parts
        The number of groups, types, factors or batches.
    shares
        The relative sizes of the groups or types, in place of `n_parts` even ones; or of a
        network's edges, in place of their lengths.
    network
        Edges as (from, to, length), in any number of parts. (name, name, 0) is a cell type.
    model
        How genes change along a trajectory. With `programmes` the informative genes are dealt to
        the edges, and each turns at its own time. With `switches`, each edge turns 4% of all genes
        on or off for good, which is harder.
    doublets
        The share of droplets that hold a second cell.
    ambient
        The share of each cell's counts that comes from the mean of all cells.
    curl
        How many turns each branch makes, as most of its genes oscillate.
    signal
        Scales the log fold changes of the informative 40% of genes.
    depth
        The mean count per gene in a typical cell.
    depth_spread
        The standard deviation of the cells' log depth.
    dispersion
        The negative binomial's φ in variance = μ + φμ².
    n_batches
        The number of batches that the cells are dealt into, whatever their structure.
    batch_effect
        The standard deviation of a batch's log fold change in each gene. Batches also differ in
        depth, and some states respond more than others. With 0, the cells have no batch effect.
    make_up
        Which cells a batch gets: a fair sample (`even`); more of some groups, branches and
        positions (`uneven`); a fair sample, but with the last group or branch, or the last fifth of
        a line, in the first batch alone (`private`); or those of one time point (`nested`).
    seed
        Equal seeds give equal data.

    Returns
    -------
    Counts in `X`. `obs` has `time` (an ordered category), `label` (the branch, group or
    batch), `size_factor`, and for a trajectory `truth`, the distance from the start between 0 and
    1. With several batches it has `batch`, and `private` if there are such cells. With
    `doublets` it has `doublet`, and the other columns are those of the droplet's first cell. `var`
    has `informative`.
    A fork or tree has its branches' parents in `uns["truth_branches"]`. A loop, a network and
    anything of `switches` have `uns["milestone_network"]` in their place, with each cell's `part`,
    and its edge and place in `milestone`, `milestone_to` and `milestone_progress`.

    Examples
    --------
    >>> simulate("fork", n_cells=50, n_genes=80).obs["label"].cat.categories.tolist()
    ['branch A', 'branch B', 'trunk']
    """
    if structure not in STRUCTURES:
        raise InputError(f"Unknown structure {structure!r}. Choose from {listing(STRUCTURES)}.")
    if make_up not in MAKE_UPS:
        raise InputError(f"Unknown make_up {make_up!r}. Choose from {listing(MAKE_UPS)}.")
    if n_batches < (fewest := n_times if make_up == "nested" else 1):
        raise InputError(f"n_batches must be at least {fewest} for this make_up, not {n_batches}.")
    if shares is not None and not (len(shares) and min(shares) > 0):
        raise InputError(f"shares must be positive numbers, not {list(shares)}.")
    if not (0 <= doublets <= 1 and 0 <= ambient <= 1):
        raise InputError(f"doublets and ambient must be from 0 to 1, not {doublets} and {ambient}.")
    if model not in MODELS:
        raise InputError(f"Unknown model {model!r}. Choose from {listing(MODELS)}.")
    if network and structure != "network":
        raise InputError(f"A network needs the structure 'network', not {structure!r}.")
    rng = np.random.default_rng(seed)
    position = rng.random(n_cells)
    n_informative = int({"none": 0, "batches": 1}.get(structure, _INFORMATIVE_SHARE) * n_genes)
    informative = rng.permutation(n_genes) < n_informative
    placed = None
    if structure in ("loop", "network") or (structure in _BRANCHES and model == "switches"):
        edges = network if structure == "network" else _edges_of(structure)
        placed = on_network(edges, n_cells, n_informative, shares, model, rng)
        label, position = (placed.obs[name].to_numpy() for name in ("label", "truth"))
        effect = placed.effect
    elif structure in _BRANCHES:
        label, effect = _along(_BRANCHES[structure], position, n_informative, curl, rng)
    else:
        label, effect = _apart(structure, n_cells, n_informative, n_parts, shares, rng)
    baseline = rng.normal(0, 1.4, n_genes)
    size_factor = rng.lognormal(0, depth_spread, n_cells)

    # A generator of their own, so that the cells are the same with and without batches.
    dealing, batches = np.random.default_rng([seed, 1]), None
    if n_batches > 1:
        day = _days(position, n_times, dealing)
        private = _private(label, position) & (make_up == "private")
        batch = assign_batches(make_up, n_batches, label, position, day, private, dealing)
        batches = BatchEffect.of(batch, effect, n_genes, batch_effect, dealing)
        size_factor *= batches.depth

    def profiles(rows: np.ndarray) -> np.ndarray:
        log_mean = np.tile(baseline, (len(rows), 1))
        log_mean[:, informative] += signal * effect[rows]
        log_mean += batches.log_fold_changes(rows) if batches else 0
        return scipy.special.softmax(log_mean, axis=1)

    soup = ambient * profiles(np.arange(min(n_cells, _SOUP_CELLS))).mean(axis=0)

    def drawn(rows: np.ndarray) -> np.ndarray:
        mean = ((1 - ambient) * profiles(rows) + soup) * depth * n_genes * size_factor[rows, None]
        return rng.poisson(rng.gamma(1 / dispersion, mean * dispersion))

    partner = partners(batch if batches else np.zeros(n_cells), doublets, dealing)
    blocks = []
    for rows in np.array_split(np.arange(n_cells), 1 + n_cells * n_genes // 5_000_000):
        counts, doubled = drawn(rows), partner[rows] >= 0
        counts[doubled] += drawn(partner[rows][doubled])
        blocks.append(scipy.sparse.csr_matrix(counts.astype(np.int32)))

    day = day if batches else _days(position, n_times, rng)
    days = [f"day {2 * index}" for index in range(n_times)]
    obs = pd.DataFrame(
        {
            "time": pd.Categorical.from_codes(day, days, ordered=True),
            "label": pd.Categorical(label),
            "size_factor": size_factor,
        },
        index=[f"cell{index}" for index in range(n_cells)],
    )
    if structure in _BRANCHES:
        obs["truth"] = position
    if doublets:
        obs["doublet"] = partner >= 0
    if batches:
        obs["batch"] = pd.Categorical([f"batch {index + 1}" for index in batch])
        obs = obs.assign(private=private) if private.any() else obs
    var = pd.DataFrame({"informative": informative}, index=[f"gene{i}" for i in range(n_genes)])
    parents = {
        name: parent for name, (parent, *_) in _BRANCHES.get(structure, {}).items() if parent
    }
    uns: dict[str, object] = (
        {"truth_branches": {"column": "label", "parents": parents}} if parents else {}
    )
    if placed:
        obs = obs.assign(**placed.obs.drop(columns="label").set_axis(obs.index))
        uns = {"milestone_network": placed.table}
    return anndata.AnnData(scipy.sparse.vstack(blocks, format="csr"), obs=obs, var=var, uns=uns)


def _edges_of(structure: str) -> Sequence[Edge]:
    """A branch is the edge to the milestone of its name."""
    branches = _BRANCHES.get(structure, {}).items()
    return [(up or "start", name, stop - start) for name, (up, start, stop) in branches] or LOOP


def _days(position: np.ndarray, n_times: int, rng: np.random.Generator) -> np.ndarray:
    sampled_at = np.argsort(np.argsort(position + rng.normal(0, 0.08, len(position))))
    return sampled_at * n_times // len(position)


def _private(label: np.ndarray, position: np.ndarray) -> np.ndarray:
    """The last group or branch, or where there is only one, the last fifth."""
    kinds = [name for name in np.unique(label) if name != "trunk"]
    return label == kinds[-1] if len(kinds) > 1 else position > 0.8


def _apart(
    structure: str,
    n_cells: int,
    n_genes: int,
    n_parts: int,
    shares: Sequence[float] | None,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's label and log fold changes, where there is no trajectory."""
    if kind := {"groups": "group", "types": "type", "batches": "batch"}.get(structure):
        n_parts = n_parts if shares is None else len(shares)
        part = dealt(n_cells, n_parts, shares, rng)
        names = np.array([f"{kind} {index + 1}" for index in range(n_parts)])[part]
        if structure == "types":
            return names, related_types(part, n_genes, rng)
        size = 0.8 if structure == "groups" else 0.25
        return names, rng.normal(0, size, (n_parts, n_genes))[part]
    loadings = rng.normal(0, 0.6 / np.sqrt(n_parts), (n_parts, n_genes))
    factors = rng.normal(size=(n_cells, n_parts if n_genes else 0))
    return np.full(n_cells, structure), factors @ loadings[: factors.shape[1]]


def _along(
    branches: dict[str, tuple[str, float, float]],
    position: np.ndarray,
    n_genes: int,
    curl: float,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's branch and log fold changes. Each branch has its own genes."""
    label = np.full(len(position), next(iter(branches)), dtype=object)
    effects = []
    passes = {name: np.ones(len(position), dtype=bool) for name in list(branches)[:1]}
    for name, (_, _, stop) in branches.items():
        if children := [child for child, (parent, *_) in branches.items() if parent == name]:
            second = rng.random(len(position)) < 0.5
            for child, chosen in zip(children, (~second, second), strict=True):
                passes[child] = passes[name] & (position > stop) & chosen
                label[passes[child]] = child
    for index, (name, (_, start, stop)) in enumerate(branches.items()):
        progress = np.clip((position - start) / (stop - start), 0, 1) * passes[name]
        n_own = (n_genes + (index - 1) % len(branches)) // len(branches)
        effects.append(_programme(progress, n_own, rng))
        if curl:
            waves = np.sin(2 * np.pi * (curl * progress[:, None] + rng.random(n_own)))
            effects[-1] = np.where(rng.random(n_own) < _CURLING_SHARE, waves, effects[-1])
    return label, np.hstack(effects)


def _programme(progress: np.ndarray, n_genes: int, rng: np.random.Generator) -> np.ndarray:
    """Genes that switch on or off, or pulse, as `progress` goes from 0 to 1."""
    phase = (progress[:, None] - rng.random(n_genes)) / rng.uniform(0.08, 0.2, n_genes)
    shape = np.where(
        rng.random(n_genes) < 0.25, np.exp(-(phase**2) / 2), scipy.special.expit(phase)
    )
    return (shape - 0.5) * rng.choice([-1, 1], n_genes) * rng.uniform(1, 3, n_genes)
