"""Tools that annotate an AnnData in place, as scanpy's do."""

from .api.run_method import run_method
from .api.tl import gene_trends, shaper

__all__ = ["gene_trends", "run_method", "shaper"]
