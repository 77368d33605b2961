"""Steps and numerics that serve several plug-ins."""
