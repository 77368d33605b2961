"""Gamma-function derivatives for compiled kernels."""

import numpy as np

from ...core.numerics.compiling import compiled


@compiled(error_model="numpy", inline="always")
def polygammas(x: float) -> tuple[float, float]:
    """Digamma and trigamma, by recurrence up to 12 and then their asymptotic series."""
    digamma = trigamma = 0.0
    while x < 12:
        digamma -= 1 / x
        trigamma += 1 / (x * x)
        x += 1
    r = 1 / x
    s = r * r
    tail = 1 / 12 - s * (1 / 120 - s * (1 / 252 - s * (1 / 240 - s * (1 / 132 - s * 691 / 32760))))
    digamma += np.log(x) - r / 2 - s * tail
    tail = 1 / 6 - s * (1 / 30 - s * (1 / 42 - s * (1 / 30 - s * (5 / 66 - s * 691 / 2730))))
    return digamma, trigamma + r + s / 2 + r * s * tail
