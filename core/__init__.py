"""Values passed between stages, readers, the result store and shared numerics."""
