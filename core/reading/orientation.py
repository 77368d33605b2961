"""Deciding, on evidence only, whether a table's rows are genes or cells."""

import re
from collections.abc import Collection

import pandas as pd

from ..errors import InputError, listing

_GENE_ID = re.compile(
    r"ENS[A-Z]*[GT]\d{6,}.*|FBgn\d+|WBGene\d+|AT[1-5CM]G\d{5}|Y[A-P][LR]\d{3}[WC].*|gene[\W_]?\w*\d.*",
    re.I,
)
# Families that nearly every list of animal gene symbols has members of.
_GENE_SYMBOL = re.compile(
    r"M?RP[LS]-?\d+[A-Z]?|MT-\w+|ACT[BG]1?|GAPDH|MALAT1|B2M|(SLC|COL|EIF|S100|ATP)\d*[A-Z]\d+|"
    r"(ZNF|ZFP|TMEM|KRT|CCDC)\d+|HLA-\w+|NDUF[ABSV]\d+|ERCC-\d+",
    re.I,
)
_CELL_NAME = re.compile(r".*[ACGT]{10,}.*|(?i:cell[\W_]?\d.*|.*\.bam)|(SRR|ERR|GSM)\d{5,}.*")
_GENE_CORNER = re.compile(r".*(gene|symbol|feature|ensembl).*", re.I)
_CELL_CORNER = re.compile(r".*(cell|barcode).*", re.I)


def genes_are_rows(
    corner: str, rows: pd.Index, columns: pd.Index, known_cells: Collection[str], file: str
) -> bool:
    """Weigh the names on both sides, then the corner field. Without a verdict, ask for one."""
    votes = {
        sign * vote
        for sign, names in ((1, rows), (-1, columns))
        for vote in _votes(names, known_cells)
    }
    if not votes:
        votes = {1} if _GENE_CORNER.fullmatch(corner) else set()
        votes |= {-1} if _CELL_CORNER.fullmatch(corner) else set()
    if len(votes) != 1:
        raise InputError(
            f"Cannot tell whether the genes of {file} are its rows ({listing(rows, 3)}) or its "
            f"columns ({listing(columns, 3)}). Add --genes-in rows or --genes-in columns."
        )
    return votes == {1}


def _votes(names: pd.Index, known_cells: Collection[str]) -> list[int]:
    """1 if the names look like genes, and −1 if they look like cells."""
    genes = (
        names.str.fullmatch(_GENE_ID).mean() > 0.5 or names.str.fullmatch(_GENE_SYMBOL).sum() >= 3
    )
    cells = names.str.fullmatch(_CELL_NAME).mean() > 0.5 or names.isin(known_cells).mean() > 0.5
    return [vote for vote, holds in ((1, genes), (-1, cells)) if holds]
