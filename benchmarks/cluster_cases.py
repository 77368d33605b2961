"""Simulated cell types for `clusters.py`. Even numbers use one model, and odd ones the other."""

import anndata
import numpy as np

import scsteady


def _simulated(structure: str, rng: np.random.Generator, **given: object) -> anndata.AnnData:
    return scsteady.simulate(
        structure,
        n_genes=int(rng.integers(1500, 2500)),
        signal=rng.uniform(0.8, 1.3),
        depth=np.exp(rng.uniform(np.log(0.5), np.log(3))),
        depth_spread=rng.uniform(0.2, 0.6),
        seed=int(rng.integers(2**31)),
        **given,
    )


def one_population(seed: int) -> anndata.AnnData:
    """Noise and depth alone, or a type that varies within itself."""
    rng = np.random.default_rng([seed, 1])
    n_cells = int(np.exp(rng.uniform(np.log(150), np.log(3000))))
    return _simulated(("none", "types")[seed % 2], rng, n_cells=n_cells, n_parts=1)


def rare_type(seed: int) -> anndata.AnnData:
    """The first type has 15 of 3,000 cells."""
    rng = np.random.default_rng([seed, 2])
    common = rng.dirichlet(np.full(rng.integers(1, 7), 4.0))
    shares = [0.005, *(0.995 * common)]
    return _simulated(("groups", "types")[seed % 2], rng, n_cells=3000, shares=shares)


def many_types(seed: int) -> anndata.AnnData:
    """2 to 20 types, whose sizes span up to a factor of 15, and 5% doublets."""
    rng = np.random.default_rng([seed, 3])
    shares = 15 ** rng.random(2 + round(seed % 20 * 18 / 19))
    n_cells = 1000 + 100 * len(shares)
    structure = ("groups", "types")[seed % 2]
    return _simulated(structure, rng, n_cells=n_cells, shares=shares, doublets=0.05)


def continuum(seed: int) -> anndata.AnnData:
    """A line, a fork or a tree, in which every cluster is a cut."""
    rng = np.random.default_rng([seed, 4])
    n_cells = int(np.exp(rng.uniform(np.log(200), np.log(2000))))
    return _simulated(("line", "fork", "tree")[seed % 3], rng, n_cells=n_cells)
