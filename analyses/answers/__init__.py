"""From many results to advice: what they agree on, what moves them, and which to use."""
