"""A study's tables and summary, from its stored results."""
