"""Whether cells form a continuum, separate groups or neither, judged on held-out genes."""
