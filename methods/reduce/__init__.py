"""Dimension reductions."""
