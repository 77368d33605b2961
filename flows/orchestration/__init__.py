"""The flows as deployments, and serving them."""
