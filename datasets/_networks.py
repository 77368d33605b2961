"""Simulated cells on any network of milestones: lines, trees, loops and separate types."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy

from ..core.errors import InputError
from ._types import dealt

type Edge = tuple[str, str, float]
MODELS = ("programmes", "switches")
LOOP = (("A", "B", 1.0), ("B", "C", 1.0), ("C", "D", 1.0), ("D", "A", 1.0))
_SWITCHED_SHARE = 0.1  # of the informative genes, and so 4% of all
_SETS_PER_PART = 3  # A part differs from the others by this many edges' genes.


@dataclass(frozen=True)
class OnNetwork:
    """Cells' columns of `obs`, their log fold changes, and the network as a table."""

    obs: pd.DataFrame
    effect: np.ndarray
    table: pd.DataFrame


def on_network(
    network: Sequence[Edge],
    n_cells: int,
    n_genes: int,
    shares: Sequence[float] | None,
    model: str,
    rng: np.random.Generator,
) -> OnNetwork:
    """An edge from a milestone to itself is a type. Each part starts at its first milestone."""
    table = _checked(network, shares)
    ends, names = pd.factorize(table[["from", "to"]].to_numpy().ravel())
    ends, lengths = ends.reshape(-1, 2), table["length"].to_numpy()
    is_type = ends[:, 0] == ends[:, 1]
    graph = scipy.sparse.csr_array((lengths + 1e-9, tuple(ends.T)), shape=(len(names),) * 2)
    parts = scipy.sparse.csgraph.connected_components(graph, directed=False)[1]
    n_own = n_genes // len(table) if model == "programmes" else round(_SWITCHED_SHARE * n_genes)
    states, depths = _states(graph, parts, ends, n_genes, min(n_own, n_genes // 2), rng)

    usual = lengths[~is_type].mean() if not is_type.all() else 1
    edge = dealt(n_cells, 0, shares or np.where(is_type, usual, lengths).tolist(), rng)
    progress, effect = rng.random(n_cells) * ~is_type[edge], np.empty((n_cells, n_genes))
    for number, (start, stop) in enumerate(states[ends]):
        along = progress[edge == number, None]
        effect[edge == number] = start + (stop - start) * _courses(along, n_genes, model, rng)
    first, second = ends[edge].T
    travelled = progress * lengths[edge]
    truth = np.minimum(depths[first] + travelled, depths[second] + lengths[edge] - travelled)
    obs = {
        "label": np.where(is_type, table["from"], table["from"] + " to " + table["to"])[edge],
        "truth": truth / (truth.max() or 1),
        "part": parts[first],
        "milestone": names[first],
        "milestone_to": names[second],
        "milestone_progress": progress,
    }
    return OnNetwork(pd.DataFrame(obs), effect - effect.mean(axis=0), table)


def _checked(network: Sequence[Edge], shares: Sequence[float] | None) -> pd.DataFrame:
    try:
        table = pd.DataFrame(list(network), columns=["from", "to", "length"])
        table = table.astype({"from": str, "to": str, "length": float})
    except (TypeError, ValueError) as error:
        raise InputError(f"network must list (from, to, length), not {network!r}.") from error
    if table.empty or not ((table["length"] > 0) | (table["from"] == table["to"])).all():
        raise InputError("network must have edges, and each between two milestones a length.")
    if shares is not None and len(shares) != len(table):
        raise InputError(f"shares must have a number for each of the {len(table)} edges.")
    return table


def _states(
    graph: scipy.sparse.csr_array,
    parts: np.ndarray,
    ends: np.ndarray,
    n_genes: int,
    n_own: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Each milestone's log fold changes, and its distance from the start of its part."""
    states, depths, order = (
        np.zeros((len(parts), n_genes)),
        np.zeros(len(parts)),
        rng.permutation(n_genes),
    )

    def switched(genes: np.ndarray) -> np.ndarray:
        change = np.zeros(n_genes)
        change[genes] = rng.choice([-1, 1], len(genes)) * rng.uniform(1, 3, len(genes))
        return change

    for root in np.unique(parts, return_index=True)[1]:
        reached, parents = scipy.sparse.csgraph.breadth_first_order(graph, root, directed=False)
        depths[reached] = scipy.sparse.csgraph.dijkstra(graph, False, root)[reached]
        n_edges = np.count_nonzero(np.isin(ends[:, 0], reached) & (ends[:, 0] != ends[:, 1]))
        is_loop, n_apart = (
            n_edges >= len(reached),
            _SETS_PER_PART * round(_SWITCHED_SHARE * n_genes),
        )
        base = switched(rng.permutation(n_genes)[: n_apart * parts.any()])
        for milestone in reached:
            # A tree keeps what it has switched, and a loop must give it up again.
            inherited = base if is_loop or milestone == root else states[parents[milestone]]
            n_new = n_own * (is_loop or milestone != root)
            states[milestone], order = inherited + switched(order[:n_new]), np.roll(order, -n_new)
    return states, depths


def _courses(along: np.ndarray, n_genes: int, model: str, rng: np.random.Generator) -> np.ndarray:
    """Cells × genes, from 0 to 1. A programme's genes each turn at their own time."""
    if model == "switches":
        return along
    middle, width = rng.random(n_genes), rng.uniform(0.08, 0.2, n_genes)
    start, now, stop = (scipy.special.expit((t - middle) / width) for t in (0, along, 1))
    return (now - start) / (stop - start)
