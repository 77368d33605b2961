"""Simulations of every shape for `shapes.py`, each with the parts that it should get."""

import anndata
import numpy as np

import scsteady

KINDS = (
    *("line", "tree of 2", "tree of 3", "tree of 4", "tree of 5", "loop"),
    *("two lines", "line and types", "types and doublets", "noise"),
)
MODELS = ("programmes", "switches")
CLOUD, LINE = ("cloud", 0), ("line", 1)


def _line(name: str, rng: np.random.Generator) -> list:
    return [(f"{name}{n}", f"{name}{n + 1}", 1.0) for n in range(rng.integers(1, 4))]


def _tree(n_lineages: int, rng: np.random.Generator) -> list:
    """Tips fork in two until there are enough."""
    edges, tips = [("root", "m", rng.uniform(0.7, 1.3))], ["m"]
    while len(tips) < n_lineages:
        fork = tips.pop(rng.integers(len(tips)))
        edges += [(fork, fork + side, rng.uniform(0.7, 1.3)) for side in "ab"]
        tips += [fork + side for side in "ab"]
    return edges


def _types(n: int) -> list:
    return [(f"type {number}",) * 2 + (0,) for number in range(n)]


def simulated(kind: str, model: str, seed: int) -> tuple[anndata.AnnData, list]:
    """The data, and the sorted shapes and numbers of lineages of its parts."""
    rng = np.random.default_rng([seed, KINDS.index(kind), MODELS.index(model)])
    given = {"structure": "network", "ambient": rng.uniform(0, 0.1)}
    if kind == "line":
        given["network"], parts = _line("a", rng), [LINE]
    elif kind.startswith("tree"):
        n_lineages = int(kind[-1])
        given["network"], parts = _tree(n_lineages, rng), [("tree", n_lineages)]
    elif kind == "two lines":
        given["network"], parts = _line("a", rng) + _line("b", rng), [LINE, LINE]
    elif kind == "line and types":
        line, n = _line("a", rng), int(rng.integers(1, 4))
        shares = [*[rng.uniform(2, 4) / len(line)] * len(line), *rng.uniform(0.3, 1, n)]
        given |= {"network": line + _types(n), "shares": shares, "doublets": 0.02}
        parts = [*[CLOUD] * n, LINE]
    elif kind == "types and doublets":
        n = int(rng.integers(2, 8))
        given |= {"network": _types(n), "shares": list(5 ** rng.random(n)), "doublets": 0.06}
        parts = [CLOUD] * n
    else:
        given["structure"], parts = ("loop", [("loop", 1)]) if kind == "loop" else ("none", [CLOUD])
    adata = scsteady.simulate(
        **given,
        model=model,
        n_cells=int(rng.integers(300, 900)) + 60 * len(given.get("network", ())),
        n_genes=int(rng.integers(800, 1600)),
        signal=rng.uniform(0.7, 1.3),
        depth=np.exp(rng.uniform(np.log(0.7), np.log(4))),
        depth_spread=rng.uniform(0.2, 0.6),
        seed=int(rng.integers(2**31)),
    )
    return adata, parts
