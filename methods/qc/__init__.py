"""Filters of cells and genes. Each combination of them is a subset."""
