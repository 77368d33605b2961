"""The real sets that branch, each with a root and the network that its labels lie on."""

from common import SHARED

# isort: split
from itertools import pairwise

import anndata
import pandas as pd

# Each set's published number of lineages.
PUBLISHED = {
    "hepatoblast_yang": 2,
    "myeloid_paul": 5,
    "pancreas_endocrinogenesis": 4,
    "planaria_plass": 3,
    "rnamix_celseq2": 3,
    "worm_neurons_packer": 5,
}
_STEM, _EQUAL = "Multipotent progenitors", "0.33_0.33_0.33"
# For the sets that come with no network: paths from the root, in steps of one length.
_PATHS = {
    "myeloid_paul": [
        (_STEM, "MEP", "Erythrocyte"),
        (_STEM, "Megakaryocytes"),
        *((_STEM, "GMP", fate) for fate in ("Monocytes", "Neutrophils", "Basophils")),
    ],
    "rnamix_celseq2": [
        (_EQUAL, "0.68_0.16_0.16", "1_0_0"),
        (_EQUAL, "0.16_0.68_0.16", "0_1_0"),
        (_EQUAL, "0.16_0.16_0.68", "0_0_1"),
    ],
    "worm_neurons_packer": [
        ("embryo", "ADL_parent", "ADL"),
        *(("embryo", "Neuroblast_ASG_AWA", "ASG_AWA", fate) for fate in ("ASG", "AWA")),
        ("embryo", "AWB_parent", "AWB"),
        ("embryo", "AWC_parent", "AWC", "AWC_ON"),
    ],
}


def branching(name: str) -> anndata.AnnData:
    """`obs["root"]` is `yes` for the root's cells."""
    adata = anndata.read_h5ad(SHARED / f"data/{name}.h5ad")
    if name in _PATHS:
        edges = dict.fromkeys(edge for path in _PATHS[name] for edge in pairwise(path))
        adata.uns["milestone_network"] = pd.DataFrame(list(edges), columns=["from", "to"])
    first = adata.uns.get("root", adata.uns["milestone_network"]["from"].iloc[0])
    is_root = adata.obs["label"] == first
    if not is_root.any():
        is_root = adata.obs["embryo_time"] <= adata.obs["embryo_time"].quantile(0.05)
    adata.obs["root"] = is_root.map({True: "yes", False: "no"})
    return adata
