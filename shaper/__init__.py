"""scShaper (Smolander et al. 2022) on plain arrays."""
