"""Simulated data with known truth."""

from ._simulate import STRUCTURES, simulate

__all__ = ["STRUCTURES", "simulate"]
