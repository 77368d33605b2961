"""Which clusters are real: those of the consensus, and the user's own."""
