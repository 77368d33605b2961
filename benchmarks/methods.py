"""Each method's CPU time beside its original's, on one thread.

Python originals run here. The times of those marked * come from the reference tables, rescaled
by the yardstick, and ours are taken on the same inputs. Install elpigraph-python to include it.
"""

import contextlib
import io
from functools import partial
from importlib.util import find_spec

from common import SHARED, cpu_seconds, yardstick

# isort: split
import anndata
import numpy as np
import pandas as pd

from scsteady import apply, simulate
from scsteady.flows.presets import PUBLISHED_PIPELINES
from scsteady.methods import Clusters, Components, Counts, Embedding, Groups, Root, call, create
from scsteady.methods.shared.components import VariableComponents
from scsteady.methods.shared.quick_cluster import QuickCluster


def ours(plugin, data, **needs):
    plugin = create(plugin) if isinstance(plugin, str) else plugin
    return lambda: call(plugin, data, rng=np.random.default_rng(0), **needs)


def report(method, size, own, peer, peer_seconds):
    seconds = cpu_seconds(own)
    ratio = peer_seconds / seconds
    print(
        f"| {method} | {size} | {seconds:.3f} | {peer} | {peer_seconds:.2f} | {ratio:.1f}× |",
        flush=True,
    )


def counts_of(adata):
    return Counts(adata.X, cells=adata.obs_names, genes=adata.var_names)


def against_recorded(scale):
    adata = anndata.read_h5ad(SHARED / "data/rnamix_celseq2.h5ad")
    counts = counts_of(adata[:, (adata.X > 0).sum(axis=0).A1 >= 34])
    table = pd.read_csv(SHARED / "reference/preprocessing/timings.csv")
    table = (
        table[table["input"] == "rnamix_celseq2"].groupby("method")[["cpu_s", "yardstick_s"]].mean()
    )
    theirs = table["cpu_s"] / table["yardstick_s"] * scale
    clusters = ours(QuickCluster(), counts)()
    expression = ours("deconvolution", counts, clusters=clusters)()
    for method, own, peer, name in (
        ("quickcluster", ours(QuickCluster(), counts), "scran", "quickCluster"),
        (
            "deconvolution",
            ours("deconvolution", counts, clusters=clusters),
            "scran",
            "computeSumFactors",
        ),
        ("sctransform", ours("sctransform", counts), "sctransform", "sctransform_vst"),
        ("drimpute", ours("drimpute", counts), "DrImpute", "DrImpute"),
        ("scimpute", ours("scimpute", counts, clusters=clusters), "scImpute", "scImpute"),
        ("toomanycells", ours("toomanycells", expression), "Python port", "toomanycells_python"),
        ("dca_nb", ours("dca_nb", counts), "DCA", "DCA_nb"),
        ("dca_zinb", ours("dca_zinb", counts), "DCA", "DCA_zinb"),
    ):
        report(method, counts.n_cells, own, f"{peer}*", theirs[name])

    inputs = np.load(SHARED / "reference/trajectories/timing_inputs.npz")
    for row in pd.read_csv(SHARED / "reference/trajectories/timings.csv").itertuples():
        method, cells = row.program.split()[0].lower(), np.arange(row.cells).astype(str)
        seconds = row.cpu_in_yardsticks * scale
        if row.task.startswith("core"):
            own = ours(method, Embedding(inputs[f"core_{row.cells}"], cells=cells))
        elif row.task == "whole pipeline" and row.blas == "OpenBLAS":
            adata = anndata.AnnData(inputs["pipeline_1000_counts"])
            method, own = "scshaper's pipeline", partial(apply, adata, PUBLISHED_PIPELINES[method])
        elif method == "slingshot":
            labels = Clusters(inputs[f"slingshot_{row.cells}_labels"], cells=cells)
            own = ours(
                method, Embedding(inputs[f"slingshot_{row.cells}"], cells=cells), clusters=labels
            )
            seconds *= 1 - 0.2 / row.cpu_s  # R's first-call overhead
        elif method == "ddrtree":
            own = ours(method, Components(inputs[f"ddrtree_{row.cells}"], cells=cells))
        else:
            continue
        report(method, row.cells, own, f"{row.program.split()[0]}*", seconds)


def against_python(n_cells):
    import openTSNE
    import palantir
    import scanpy
    import umap
    import wot
    from sklearn.manifold import TSNE

    adata = simulate("fork", n_cells=n_cells, n_genes=3000, seed=7)
    scores = ours(VariableComponents(), ours("log", counts_of(adata))())()
    points, cells, day = scores.values.copy(), scores.cells, adata.obs["time"].cat.codes.to_numpy()
    root = Root(np.flatnonzero(day == 0), cells=cells)

    def diffusion(n_neighbors, n_comps, pseudotime):
        data = anndata.AnnData(points, uns={"iroot": root.positions[0]})
        scanpy.pp.neighbors(data, n_neighbors, use_rep="X")
        scanpy.tl.diffmap(data, n_comps)
        return pseudotime and scanpy.tl.dpt(data)

    def paga():
        data = anndata.AnnData(points)
        scanpy.pp.neighbors(data, 30, use_rep="X")
        scanpy.tl.leiden(data, flavor="igraph", n_iterations=2, directed=False)
        scanpy.tl.paga(data)
        scanpy.pl.paga(data, plot=False)
        scanpy.tl.umap(data, init_pos="paga")

    def clusters():
        data = anndata.AnnData(points)
        scanpy.pp.neighbors(data, 15, use_rep="X")
        scanpy.tl.leiden(data, flavor="igraph", n_iterations=2, directed=False)

    def ten_palantirs():
        maps = palantir.utils.run_diffusion_maps(pd.DataFrame(points, cells))
        space = palantir.utils.determine_multiscale_space(maps)
        for start in cells[root.positions[:10]]:
            palantir.core.run_palantir(space, start, n_jobs=1)

    def transport_maps():
        data = anndata.AnnData(points.astype(float), obs=pd.DataFrame({"day": day * 1.0}, cells))
        model = wot.ot.OTModel(data, local_pca=0)
        return [model.compute_transport_map(t, t + 1) for t in range(day.max())]

    time = Groups(day, adata.obs["time"].cat.categories, cells=cells)
    tsnes = {
        "scikit-learn": lambda: TSNE().fit(points),
        "openTSNE": lambda: openTSNE.TSNE().fit(points),
    }
    for method, needs, peers in (
        ("umap", {}, {"umap-learn": lambda: umap.UMAP(min_dist=0.5).fit(points)}),
        ("paga_umap", {}, {"scanpy": paga}),
        ("tsne", {}, tsnes),
        ("diffmap", {}, {"scanpy": partial(diffusion, 30, 3, False)}),
        ("leiden", {}, {"scanpy, with igraph": clusters}),
        ("dpt", {"root": root}, {"scanpy": partial(diffusion, 15, 10, True)}),
        ("palantir", {"root": root}, {"palantir, with fates": ten_palantirs}),
        ("wot", {"time": time}, {"wot": transport_maps}),
    ):
        with contextlib.redirect_stdout(io.StringIO()):
            seconds, fastest = min((cpu_seconds(peer, 2), name) for name, peer in peers.items())
        report(method, n_cells, ours(method, scores, **needs), fastest, seconds)


def against_elpigraph(n_cells):
    import elpigraph

    expression = ours("log", counts_of(simulate(n_cells=n_cells, seed=7)))()
    points = expression.values.astype(float)
    peer = partial(
        elpigraph.computeElasticPrincipalCurve, points, 50, Do_PCA=False, CenterData=False
    )
    report(
        "elpigraph",
        n_cells,
        ours("elpigraph", expression),
        "elpigraph-python",
        cpu_seconds(peer, 2),
    )


if __name__ == "__main__":
    scale = yardstick()
    print(
        f"yardstick {scale:.2f} s\n| Method | Cells | Ours (s) | Original | Its time (s) | Ratio |"
    )
    against_recorded(scale)
    for size in (300, 3000):
        against_python(size)
        if find_spec("elpigraph"):
            against_elpigraph(size)
