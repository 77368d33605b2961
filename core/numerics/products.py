"""Products that read single-precision matrices as they are, and add in double precision."""

import numpy as np

from . import VECTORISE
from .compiling import compiled


@compiled(fastmath=VECTORISE)
def row_sums(data: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Of a CSR matrix with these entries and row starts."""
    sums = np.empty(len(starts) - 1)
    for row in range(len(sums)):
        own, total = data[starts[row] : starts[row + 1]], 0.0
        for entry in range(len(own)):
            total += own[entry]
        sums[row] = total
    return sums


@compiled(fastmath=VECTORISE)
def symmetric_product(matrix: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """`matrix @ vector`, from the lower triangle. Reading memory is what takes the time."""
    result = np.zeros(len(vector))
    for row in range(len(vector)):
        own, weight, total = matrix[row], vector[row], 0.0
        for column in range(row):
            total += own[column] * vector[column]
            result[column] += own[column] * weight
        result[row] += total + own[row] * weight
    return result
