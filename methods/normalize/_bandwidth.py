"""Kernel bandwidths and densities of one variable."""

import numpy as np
import scipy

_N_BINS = 1000


def _robust_spread(values: np.ndarray, iqr_per_sd: float) -> float:
    deviation = values.std(ddof=1)
    return float(min(deviation, np.ptp(np.quantile(values, [0.25, 0.75])) / iqr_per_sd or np.inf))


def density_at(values: np.ndarray) -> np.ndarray:
    """The Gaussian kernel density at each value, up to a constant, by Scott's rule."""
    bandwidth = 1.06 * _robust_spread(values, 1.34) * len(values) ** -0.2
    counts, edges = np.histogram(values, _N_BINS)
    width = max(bandwidth / (edges[1] - edges[0]), 1e-3)
    smooth = scipy.ndimage.gaussian_filter1d(counts.astype(float), width, mode="constant")
    return np.interp(values, (edges[:-1] + edges[1:]) / 2, smooth)


def sheather_jones(values: np.ndarray) -> float:
    """The solve-the-equation bandwidth of Sheather & Jones 1991, from binned values."""
    n, spread = len(values), _robust_spread(values, 1.349)
    counts, edges = np.histogram(values, _N_BINS)
    pairs = np.correlate(counts.astype(float), counts.astype(float), "full")
    gaps = np.arange(1 - _N_BINS, _N_BINS) * (edges[1] - edges[0])

    def roughness(order: int, h: float) -> float:
        """The integral of the squared derivative of this order of the density."""
        kernel = scipy.special.eval_hermitenorm(2 * order, gaps / h) * np.exp(
            -((gaps / h) ** 2) / 2
        )
        return abs(pairs @ kernel) / (n * (n - 1) * h ** (2 * order + 1) * np.sqrt(2 * np.pi))

    ratio = roughness(2, 1.24 * spread * n ** (-1 / 7)) / roughness(
        3, 1.23 * spread * n ** (-1 / 9)
    )

    def excess(h: float) -> float:
        pilot = 1.357 * ratio ** (1 / 7) * h ** (5 / 7)
        return (2 * np.sqrt(np.pi) * n * roughness(2, pilot)) ** -0.2 - h

    high = 1.144 * spread * n**-0.2
    low = high / 10
    for _ in range(50):
        if excess(low) * excess(high) <= 0:
            return float(scipy.optimize.brentq(excess, low, high))
        low, high = low / 1.2, high * 1.2
    return 1.06 * spread * n**-0.2
