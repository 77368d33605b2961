"""Agreement between results, and the repeatability matrices."""
