"""Trajectory methods."""
