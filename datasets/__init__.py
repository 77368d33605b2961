"""Simulated data with known truth."""

from ._simulate import STRUCTURES, simulate
from ._trigonometric import FAMILIES, NOISE_LEVELS, trigonometric

__all__ = ["FAMILIES", "NOISE_LEVELS", "STRUCTURES", "simulate", "trigonometric"]
