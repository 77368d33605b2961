"""Figures and the HTML page, drawn from a study folder alone."""
