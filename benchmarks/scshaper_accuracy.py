"""scShaper's published pipeline on the real linear sets, beside R's accuracy (|Spearman|)."""

from common import SHARED

# isort: split
import anndata
import numpy as np
import pandas as pd
from scipy.stats import spearmanr

from scsteady.core.numerics.linalg import principal_components
from scsteady.methods import Components, call, create

N_SEEDS = 10


def accuracy(dataset: str, given: str) -> list[float]:
    adata = anndata.read_h5ad(SHARED / f"data/{dataset}.h5ad")
    counts = adata.X.toarray().astype(np.float32)
    if given == "log2_normalised":
        counts *= counts.sum(axis=1).mean() / counts.sum(axis=1, keepdims=True)
    scores = Components(principal_components(np.log2(counts + 1), 50), cells=adata.obs_names)
    tsne = create("tsne", {"n_components": 3, "init": "random"})
    orders = [
        call(create("scshaper"), call(tsne, scores, rng=rng), rng=rng).pseudotime
        for rng in map(np.random.default_rng, range(N_SEEDS))
    ]
    return [abs(spearmanr(order, adata.obs["truth"]).statistic) for order in orders]


if __name__ == "__main__":
    reference = pd.read_csv(SHARED / "reference/trajectories/scshaper_real_accuracy.csv")
    table = reference.groupby(["input", "dataset"])["abs_spearman"].agg(["mean", "min", "max"])
    table["ours"] = [np.mean(accuracy(dataset, given)) for given, dataset in table.index]
    table["over R's worst"] = (table["ours"] - table["min"]).where(
        table["max"] - table["min"] < 0.05
    )
    print(
        table.round(3).to_string(),
        table.groupby("input")[["mean", "ours"]].mean().round(3),
        sep="\n",
    )
