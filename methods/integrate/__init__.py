"""Batch corrections of the principal components. Each works within blocks of batches."""
