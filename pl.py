"""Plots of the results of `scsteady.tl`."""

from .api.pl import path

__all__ = ["path"]
