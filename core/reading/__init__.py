"""From the files that users bring to validated counts and annotations."""
