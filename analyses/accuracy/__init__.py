"""Scores of a trajectory against a known one, as dyneval 0.9.9 defines them."""
