"""Tables of counts, with genes in rows or in columns."""

import re
from collections.abc import Collection
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import scipy

from ..errors import InputError, listing, note
from ..sparse import to_sparse
from .delimited import Delimited, read_delimited
from .orientation import genes_are_rows

# Beside the counts in featureCounts' tables and in many on GEO.
_GENE_DETAILS = re.compile(
    r"chr|start|end|strand|(gene.?)?length|(gene.?)?(name|symbol|id|biotype)|description", re.I
)
# A spreadsheet's sums, and htseq-count's tallies of unassigned reads.
_NOT_DATA = re.compile(r"(grand )?totals?:?|sum:?|__[a-z_]+", re.I)
_ROW_NUMBERS = re.compile(r"|#|x|no\.?|row|index|.*id|entrez.*", re.I)
_GROUPED_DIGITS = r"[1-9]\d{0,2}(?:[,.' \u00a0\u202f]\d{3})+"


def read_count_table(
    path: Path, *, genes_in: str | None, known_cells: Collection[str]
) -> anndata.AnnData:
    """Read a delimited table as cells × genes."""
    return _as_counts(read_delimited(path, as_text=False), path, genes_in, known_cells)


def read_parquet_table(
    path: Path, *, genes_in: str | None, known_cells: Collection[str]
) -> anndata.AnnData:
    """Read a Parquet table as cells × genes. The row names are its index or its first column."""
    table = pd.read_parquet(path)
    if not isinstance(table.index, pd.RangeIndex):
        table = table.reset_index(names=[name or "" for name in table.index.names])
    header = [str(name) for name in table.columns]
    body = table.set_axis(range(len(header)), axis=1)
    labels = [index for index, kind in body.dtypes.items() if not index or kind.kind == "O"]
    body[labels] = body[labels].astype(object).map(str, na_action="ignore")
    return _as_counts(Delimited(header, body), path, genes_in, known_cells)


def _as_counts(
    table: Delimited, path: Path, genes_in: str | None, known_cells: Collection[str]
) -> anndata.AnnData:
    _refuse_long_form(table, path.name)
    corner, body = _named_rows(table)
    skip_rows = body.index.str.fullmatch(_NOT_DATA) | body.isna().all(axis=1).to_numpy()
    skip_columns = body.columns.str.fullmatch(_NOT_DATA) | body.columns.str.fullmatch(_GENE_DETAILS)
    skip_columns |= [_is_words(column) for _, column in body.items()]
    if skipped := [*body.columns[skip_columns], *body.index[skip_rows]]:
        note(f"Left out as not being counts: {listing(skipped)}.")
    body = body.loc[~skip_rows, ~skip_columns]
    if body.empty or "" in body.index or "" in body.columns:
        side, names = ("row", body.index) if "" in body.index else ("column", body.columns)
        where = f" Its {side} {[*names].index('') + 1} has none." if "" in names else ""
        raise InputError(
            f"{path.name} needs a name for every row and column of counts: "
            f"gene names on one side, and cell names on the other.{where}"
        )
    for side, names in (("row", body.columns), ("column", body.index)):
        if names.str.isdigit().all() and not names.is_unique:
            raise InputError(f"The first {side} of {path.name} holds counts. Put names there.")

    values = _numbers(body, path.name)
    if genes_in is None:
        by_rows = genes_are_rows(corner, body.index, body.columns, known_cells, path.name)
    else:
        by_rows = genes_in == "rows"
    adata = anndata.AnnData(scipy.sparse.csr_matrix(to_sparse(values.T if by_rows else values)))
    names = (body.index.to_list(), body.columns.to_list())
    adata.var_names, adata.obs_names = names if by_rows else names[::-1]
    return adata


def _refuse_long_form(table: Delimited, file: str) -> None:
    names = [column for _, column in table.body.iloc[:, :3].items() if _is_words(column)]
    if table.body.shape[1] == 3 and sum(2 * c.nunique() <= len(c) for c in names) == 2:
        raise InputError(
            f"{file} has a row per cell and gene ({listing(table.header)}). Pivot it, so that "
            "cells run along one side and genes along the other."
        )


def _is_words(column: pd.Series) -> bool:
    return column.dtype.kind == "O" and bool(column.dropna().str.contains(r"[^\W\de]").all())


def _named_rows(table: Delimited) -> tuple[str, pd.DataFrame]:
    """The header of the row names, and the table indexed by them.

    They are in the first column, unless that holds numbers and another holds words.
    """
    body, names, first = table.body, 0, table.body[0].str.strip()
    if first.dropna().str.fullmatch(r"[\d.]+").all():
        names = next((index for index, column in body.items() if index and _is_words(column)), 0)
    dropped = {names}
    if first.is_unique and (_ROW_NUMBERS.fullmatch(table.header[0]) or len(first) > 200):
        dropped.add(0)
    kept = [index for index in body if index not in dropped]
    body = body[kept].set_axis(body[names].fillna("").str.strip())
    return table.header[names], body.set_axis([table.header[index] for index in kept], axis=1)


def _numbers(body: pd.DataFrame, file: str) -> np.ndarray:
    is_text = np.array([kind.kind not in "iuf" for kind in body.dtypes])
    values = np.empty(body.shape, dtype=np.float32)
    values[:, ~is_text] = body.loc[:, ~is_text].to_numpy(np.float32)
    if is_text.any():
        text = pd.Series(body.loc[:, is_text].to_numpy().ravel()).astype(str)
        codes, distinct = text.factorize(use_na_sentinel=False)
        values[:, is_text] = _parse(pd.Series(distinct).str.strip())[codes].reshape(len(body), -1)
    if np.isnan(values).any():
        row, column = np.argwhere(np.isnan(values))[0]
        found = body.iat[row, column]
        raise InputError(
            f"In {file}, row {body.index[row]!r} has "
            f"{'no value' if pd.isna(found) else repr(found)} under {body.columns[column]!r}. "
            "Every entry must be a number: write 0 for no counts, and put annotations in --obs."
        )
    _refuse_dots_for_thousands(values, file)
    return values


def _parse(text: pd.Series) -> np.ndarray:
    """Numbers with a decimal comma or grouped digits. A comma groups only if it always can."""
    marked = text[text.str.contains(r"\d[,' \u00a0\u202f]\d", na=False)]
    if marked.str.fullmatch(_GROUPED_DIGITS + r"(?:\.\d+)?").all():
        text = text.str.replace(",", "")
    text = text.str.replace(r"[' \u00a0\u202f]", "", regex=True).str.replace(",", ".")
    return pd.to_numeric(text, errors="coerce").to_numpy(np.float32)


def _refuse_dots_for_thousands(values: np.ndarray, file: str) -> None:
    fractions = values[values != np.rint(values)].astype(np.float64)
    if not 0 < len(fractions) < np.count_nonzero(values) / 2 or values.max() >= 1000:
        return
    if fractions.min() > 1 and np.allclose(fractions, fractions.round(3), rtol=1e-7, atol=0):
        raise InputError(
            f"{file} has whole numbers below 1000 and values such as {fractions[0]:.3f}, where "
            "the dot may mark thousands. Save it without thousands separators, or as .h5ad."
        )
