"""Scoring trajectory methods against known truth."""
