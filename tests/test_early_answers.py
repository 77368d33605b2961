"""Answers that conclude while the workers still run."""

import pytest

import scsteady

from helpers import SMALL_GRID, TWO_SUBSETS, tables_of


@pytest.mark.slow
@pytest.mark.usefixtures("prefect_server", "no_report")
def test_concluding_early_changes_no_table(tmp_path):
    data = scsteady.simulate("fork", n_cells=240, n_genes=300, n_batches=2, seed=9)
    options = {"grid": SMALL_GRID, "subsets": TWO_SUBSETS, "corrections": ["shift"], "time": "time"}
    options |= {"batch": "batch", "compare": "label", "audit": "none/log/pca/leiden"}
    late, early = (
        scsteady.run(data, tmp_path / str(n), workers=n, progress=False, **options) for n in (1, 2)
    )
    assert tables_of(early.path) == tables_of(late.path)
    assert early.summary["answers"] == late.summary["answers"]
    assert early.table("audit")["score"].notna().all()
