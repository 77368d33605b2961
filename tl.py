"""Tools that annotate an AnnData in place, as scanpy's do."""

from .api.tl import gene_trends, run_method, shaper

__all__ = ["gene_trends", "run_method", "shaper"]
