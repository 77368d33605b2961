"""How far each cell is into DNA replication and into mitosis."""

import numpy as np

from ..core.numerics.variable_genes import median_depth, sparse_logs
from ..core.values import Counts

# Common markers of each phase: the symbol, and the numbers of its human and mouse Ensembl ids.
_MARKERS = {
    "S": """
        CCNE2 175305 28212, CDC45 93009 28, CDC6 94804 17499, CLSPN 92853 42489,
        DTL 143476 37474, FEN1 168496 24742, GINS2 131153 31821, GMNN 112312 6715,
        HELLS 119969 25001, MCM2 73111 2870, MCM4 104738 22673, MCM5 100297 5410,
        MCM6 76003 26355, PCNA 132646 27342, RRM1 167325 30978, RRM2 171848 20649,
        SLBP 163950 4642, TYMS 176890 25747, UHRF1 276043 1228, UNG 76248 29591
    """,
    "G2/M": """
        AURKA 87586 27496, AURKB 178999 20897, BIRC5 89685 17716, BUB1 169679 27379,
        CCNA2 145386 27715, CCNB1 134057 41431, CCNB2 157456 32218, CDC20 117399 6398,
        CDK1 170312 19942, CENPE 138778 45328, CENPF 117724 26605, CKS2 123975 62248,
        HMMR 72571 20330, KIF11 138160 12443, MKI67 148773 31004, NUSAP1 137804 27306,
        PLK1 166851 30867, TOP2A 131747 20914, TPX2 88325 27469, UBE2C 175063 1403
    """,
}
_MIN_MARKERS = 4  # Convention: a fifth of a phase's markers.


def cycle_scores(counts: Counts) -> np.ndarray:
    """Cells × phases: mean log expression of the markers. A phase with too few has no column."""
    found = cycle_markers(counts.genes) & (counts.cells_per_gene() > 0)
    found = found[found.sum(axis=1) >= _MIN_MARKERS]
    if not len(found):
        return np.empty((counts.n_cells, 0))
    logs = sparse_logs(counts.values, median_depth(counts.values))
    return logs @ (found.T / found.sum(axis=1)).astype(np.float32)


def cycle_markers(genes: np.ndarray) -> np.ndarray:
    """Phases × genes: whether the gene marks the phase."""
    names = [name.upper().partition(".")[0] for name in genes]
    return np.array([np.isin(names, _spellings(markers)) for markers in _MARKERS.values()])


def _spellings(markers: str) -> list[str]:
    return [
        name
        for symbol, human, mouse in map(str.split, markers.split(","))
        for name in (symbol, f"ENSG{human:0>11}", f"ENSMUSG{mouse:0>11}")
    ]
