"""The questions that a study answers: a folder each, and what several of them share."""
