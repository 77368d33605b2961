"""UMAP's fuzzy neighbour graph, and the diffusion operator on a graph."""

import numpy as np
import scipy

from ..errors import capped, note
from .linalg import leading_eigenpairs
from .neighbors import nearest_neighbors, neighbor_matrix


def fuzzy_graph(points: np.ndarray, n_neighbors: int) -> scipy.sparse.csr_array:
    """The symmetric graph of McInnes et al. 2018. `n_neighbors` counts the point itself."""
    return fuzzy_neighbors(points, n_neighbors)[0]


def fuzzy_neighbors(
    points: np.ndarray, n_neighbors: int
) -> tuple[scipy.sparse.csr_array, np.ndarray]:
    """`fuzzy_graph`, and the positions of the neighbours that it was made from."""
    n_neighbors = capped("n_neighbors", n_neighbors, len(points) - 1)
    index, distance = nearest_neighbors(points, n_neighbors)
    others = distance[:, 1:]
    nearest = np.where(others > 0, others, others[:, -1:]).min(axis=1, keepdims=True)
    excess = np.maximum(others - nearest, 0)
    scale = np.maximum(distance.mean(axis=1, keepdims=True), 1e-30)

    # Each point's weights must sum to log2(k). The log of their sum is convex in the inverse
    # bandwidth, so Newton's method climbs to the root from 0.
    rate, fastest = np.zeros_like(scale), 1e3 / scale
    for _ in range(50):
        weights = np.exp(-rate * excess)
        total = weights.sum(axis=1, keepdims=True)
        surplus = np.log(total / np.log2(n_neighbors))
        if np.all((surplus < 1e-7) | (rate == fastest)):
            break
        slope = np.einsum("ij,ij->i", weights, excess)[:, None] / total
        rate = np.minimum(rate + surplus / np.maximum(slope, 1e-100), fastest)
    forward = neighbor_matrix(index[:, 1:], weights)
    backward = forward.T.tocsr()
    forward = backward.T.tocsr()  # sorted, which makes the arithmetic below a simple merge
    graph = forward + backward - forward * backward
    graph.eliminate_zeros()
    return graph, index


def scale_both_sides(graph: scipy.sparse.csr_array, by: np.ndarray) -> scipy.sparse.csr_array:
    """diag(by) · graph · diag(by)."""
    scaled = graph.copy()
    scaled.data *= np.repeat(by, np.diff(graph.indptr)) * by[graph.indices]
    return scaled


def graph_parts(graph: scipy.sparse.csr_array) -> np.ndarray:
    """Label the connected parts of a symmetric graph, and note their sizes if there are several."""
    n_parts, part = scipy.sparse.csgraph.connected_components(graph, connection="strong")
    if n_parts > 1:
        sizes = ", ".join(map(str, sorted(np.bincount(part), reverse=True)[:8]))
        note(f"the neighbour graph falls into {n_parts} parts (largest first: {sizes} cells)")
    return part


def reachable_part(
    graph: scipy.sparse.csr_array, starts: np.ndarray
) -> tuple[np.ndarray, scipy.sparse.csr_array]:
    """The cells and the graph of the connected part that holds most of `starts`."""
    part = graph_parts(graph)
    inside = np.flatnonzero(part == np.bincount(part[starts]).argmax())
    if len(inside) == len(part):
        return inside, graph
    note(f"{len(part) - len(inside)} cells cannot be reached from the root and have no pseudotime")
    return inside, graph[inside][:, inside]


def walk_spectrum(kernel: scipy.sparse.csr_array, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The `k` leading eigenpairs of D^-½ · kernel · D^-½ after the trivial first one."""
    degree = kernel.sum(axis=1)
    return _after_trivial(scale_both_sides(kernel, degree**-0.5), degree, graph_parts(kernel), k)


def laplacian_eigenmap(graph: scipy.sparse.csr_array, k: int) -> np.ndarray:
    """The `k` lowest eigenvectors of the unnormalised Laplacian after the constant one."""
    degree = graph.sum(axis=1)
    operator = (graph + scipy.sparse.diags_array(degree.max() - degree)) / degree.max()
    return _after_trivial(operator, np.ones(len(degree)), graph_parts(graph), k)[1]


def _after_trivial(
    operator: scipy.sparse.csr_array, degree: np.ndarray, part: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    # Each connected part has a known eigenvector with eigenvalue 1. Lanczos is unreliable on
    # repeated eigenvalues, so these are written down and moved out of its way.
    volume = np.bincount(part, degree)
    known = np.zeros((len(part), len(volume)))
    known[np.arange(len(part)), part] = np.sqrt(degree / volume[part])
    contrasts = (known @ scipy.linalg.null_space(np.sqrt(volume)[None]))[:, :k]
    values, vectors = np.ones(contrasts.shape[1]), contrasts
    if len(values) < k:
        more_values, more_vectors = _leading_apart_from(operator, known, k - len(values))
        values, vectors = np.append(values, more_values), np.hstack([vectors, more_vectors])
    return values, vectors


def _leading_apart_from(
    operator: scipy.sparse.csr_array, known: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """Lanczos on the cube, which has the same vectors in the same order, in half the steps."""

    def cubed(x: np.ndarray) -> np.ndarray:
        return operator @ (operator @ (operator @ x)) - known.dot(2 * known.T.dot(x))

    cube = scipy.sparse.linalg.LinearOperator(operator.shape, cubed, matmat=cubed, dtype=np.float64)
    vectors = leading_eigenpairs(cube, k, n_spare=18)[1]
    return np.einsum("ij,ij->j", vectors, operator @ vectors), vectors


def diffusion_components(graph: scipy.sparse.csr_array, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Informative eigenpairs of the density-normalised operator of Haghverdi et al. 2016."""
    return walk_spectrum(scale_both_sides(graph, 1 / graph.sum(axis=1)), k)
