"""Imputations."""
