import scanpy as sc

import scsteady


@scsteady.step("clusters")
def tutorial(adata, n_pcs=40, n_neighbors=10, resolution=0.7, seed=0):
    sc.pp.filter_genes(adata, min_cells=3)
    sc.pp.normalize_total(adata, target_sum=1e4)
    sc.pp.log1p(adata)
    sc.pp.highly_variable_genes(adata, n_top_genes=2000, subset=True)
    sc.pp.scale(adata, max_value=10)
    sc.pp.pca(adata, n_comps=n_pcs)
    sc.pp.neighbors(adata, n_neighbors=n_neighbors)
    sc.tl.leiden(adata, resolution=resolution, flavor="igraph", n_iterations=2, random_state=seed)
    return adata.obs["leiden"]


study = scsteady.run("pbmc_sorted_zheng.h5ad", "study/", audit=tutorial)
