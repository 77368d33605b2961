import numpy as np
from scipy.stats import spearmanr

from scsteady.methods import Counts, call, create
from scsteady.methods.shared.components import VariableComponents


def names(n, prefix="cell"):
    return np.array([f"{prefix}{index}" for index in range(n)])


def as_counts(matrix):
    return Counts(matrix, cells=names(matrix.shape[0]), genes=names(matrix.shape[1], "gene"))


def run_plugin(name, data, parameters=None, seed=0, **needs):
    return call(create(name, parameters), data, rng=np.random.default_rng(seed), **needs)


def components_of(adata):
    return VariableComponents().run(run_plugin("log", as_counts(adata.X)), rng=None)


def pearson(a, b):
    return np.corrcoef(np.ravel(a), np.ravel(b))[0, 1]


def spearman(a, b):
    return spearmanr(a, b).statistic
