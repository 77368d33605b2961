"""The questions that a study answers: a folder each, and what several of them share.

docs/answers-evidence.md says what it means that a constant is tuned, a convention or a budget.
"""
