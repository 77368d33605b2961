"""Which clusters are real: pipelines propose them, and the data tests each split."""
