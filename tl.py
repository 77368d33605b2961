"""Tools that annotate an AnnData in place, as scanpy's do."""

from .api.tl import gene_trends, shaper

__all__ = ["gene_trends", "shaper"]
