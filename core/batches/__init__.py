"""Cells from several batches: how the batches are laid out, and bringing them together.

docs/answers-evidence.md says what it means that a constant is tuned, a convention or a budget.
"""
