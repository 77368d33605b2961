"""A module and a template for each answer, under the answer's name."""
