"""Plug-ins: the interface, the registry, and the values that they take and give."""

from ..core.errors import AnalysisError, capped, note
from ..core.trajectory import Trajectory
from ..core.values import (
    Batches,
    Clusters,
    Components,
    Counts,
    Embedding,
    Expression,
    GeneRanking,
    Groups,
    KeptCells,
    KeptGenes,
    Measure,
    Root,
    Transport,
)
from .plugin import Cost, Plugin, Spec, call
from .registry import create, plugins, register

__all__ = [
    "AnalysisError",
    "Batches",
    "Clusters",
    "Components",
    "Cost",
    "Counts",
    "Embedding",
    "Expression",
    "GeneRanking",
    "Groups",
    "KeptCells",
    "KeptGenes",
    "Measure",
    "Plugin",
    "Root",
    "Spec",
    "Trajectory",
    "Transport",
    "call",
    "capped",
    "create",
    "note",
    "plugins",
    "register",
]
