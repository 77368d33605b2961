"""Whether cells form a continuum, separate groups or neither, judged on held-out genes.

docs/answers-evidence.md says what it means that a constant is tuned, a convention or a budget.
"""
