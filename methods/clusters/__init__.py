"""Clustering methods."""
