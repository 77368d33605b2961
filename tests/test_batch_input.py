"""Reading batches, their design, and the grid that they give."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from scsteady import InputError, simulate
from scsteady.core.batches.design import batch_basis, batches_of, centre_batches
from scsteady.core.errors import collect_notes
from scsteady.core.reading.batch_columns import read_batches
from scsteady.methods import Clusters

from helpers import ONE_SUBSET, SMALL_GRID, names, plan_of, steps_of

generators = st.integers(0, 2**32 - 1).map(np.random.default_rng)
CELLS = np.arange(240)


def read(columns, batch="batch", within=None, time=None):
    with collect_notes() as notes:
        found, kept_apart, about = read_batches(
            pd.DataFrame(columns), [batch] if batch else [], within, time, names(240)
        )
    return found and batches_of(found, kept_apart), about, " ".join(notes)


@pytest.fixture(scope="module")
def batched():
    return simulate(n_cells=120, n_genes=200, n_batches=2)


def test_several_columns_are_crossed_and_may_be_typed_with_commas(batched):
    adata = batched.copy()
    adata.obs["Lane"] = np.where(np.arange(120) % 2, "L1", "L2")
    for batch in (["batch", "Lane"], "batch, lane"):
        plan = plan_of(adata, batch=batch)
        assert plan.dataset.batch.names[0] == "batch 1 × L1"
        assert "Batches: 4 in 'batch × Lane'" in plan.outline()
    assert len(read({"a,b": CELLS % 2}, "a,b")[1].given) == 1


def test_small_batches_and_missing_labels_are_pooled_and_said_to_be():
    batch = np.repeat(["a", "b", None, "lone"], [120, 99, 20, 1])
    found, _, notes = read({"batch": batch})
    assert sorted(np.bincount(found.labels)) == [20, 99, 121]
    assert "1 of 3 batches have under 10 cells" in notes
    assert "a batch of their own" in notes
    found, _, _ = read({"batch": np.where(CELLS < 200, CELLS // 100, CELLS // 2)})
    assert sorted(np.bincount(found.labels)) == [40, 100, 100]


def test_a_column_that_is_no_batch_is_refused_and_one_batch_adds_nothing(batched):
    with pytest.raises(InputError, match=r"240 values for 240 cells.*column of samples"):
        read({"batch": CELLS / 7})
    with pytest.raises(InputError, match="--batch-within needs --batch"):
        plan_of(batched, batch_within="time")
    plan = plan_of(batched[batched.obs["batch"] == "batch 1"], batch="batch")
    assert set(plan.table.corrections) == {"none"}
    assert "none is corrected" in plan.notes[0]


@pytest.mark.parametrize("column", ["day", "Time_point", "collectionDay", "hpf"])
def test_batches_that_nest_in_time_are_blocks_even_without_the_option(column):
    columns = {"batch": CELLS // 40, column: CELLS // 80}
    found, about, _ = read(columns)
    assert (about.within, found.blocks.tolist()) == (column, (CELLS // 80).tolist())
    assert not read(columns, within="none")[0].blocks.any()


def test_what_else_the_batches_nest_in_is_named_and_can_be_kept():
    columns = {"batch": CELLS // 60, "condition": CELLS // 120, "sex": CELLS % 2}
    found, about, _ = read(columns)
    assert (about.conditions, found.blocks.max()) == (("condition",), 0)
    found, about, _ = read(columns, within="Condition")
    assert (about.conditions, about.within, found.blocks.max()) == ((), "condition", 1)


def test_a_stray_or_unlabelled_cell_joins_no_time_points():
    batch, day = (CELLS // 60).astype(float), CELLS // 120
    batch[[0, 1, 239]], day[2] = np.nan, 1
    found, _, _ = read({"batch": batch, "day": day}, time="day")
    assert found.blocks.tolist() == (CELLS // 120).tolist()
    crossed = read({"batch": CELLS % 3, "day": CELLS // 60}, time="day")[0]
    partly = read({"batch": CELLS < 30, "day": CELLS // 60}, time="day")[0]
    assert [(b.confounded, b.blocks.max()) for b in (crossed, partly)] == [(False, 0), (True, 0)]


def test_columns_named_as_samples_are_suspects():
    labels = dict.fromkeys(["orig.ident", "SampleID", "donor_id", "cell_type", "brunch"], CELLS % 3)
    suspects = read(labels | {"sample_barcode": CELLS, "batch": 0 * CELLS}, None)[1].suspects
    assert list(suspects) == ["orig.ident", "SampleID", "donor_id"]


@given(generators)
def test_centring_is_a_projection_that_keeps_each_blocks_mean(rng):
    n_batches, cells = rng.integers(1, 30), names(200)
    labels = rng.integers(-1, n_batches, 200)
    levels = np.where(rng.random(200) < 0.01, -1, labels % rng.integers(1, 4))
    found = batches_of(Clusters(labels, cells=cells), Clusters(levels, cells=cells))
    assert (pd.Series(found.blocks).groupby(found.labels).nunique() == 1).all()
    values, basis = rng.normal(size=(200, 3)), batch_basis(found)
    centred = centre_batches(values.copy(), found)
    assert_allclose(centred, values - basis @ (basis.T @ values), atol=1e-9)
    assert_allclose(pd.DataFrame(centred - values).groupby(found.blocks).mean(), 0, atol=1e-9)


def test_batch_adds_corrections_to_quick_and_full_and_not_to_paper(batched):
    def ids(**options):
        return {
            pipeline.id for pipeline in plan_of(batched, subsets=ONE_SUBSET, **options).pipelines
        }

    plain, corrected = ids(), ids(batch="batch")
    assert {each for each in plain if "(" not in each and "+" not in each} < corrected
    assert {"none/log+harmony/pca/leiden", "none/rank+vst+shift_harmony/pca/leiden"} < corrected
    assert len(corrected) < 1.6 * len(plain)
    assert "none/log+mnn/pca/leiden" in ids(batch="batch", preset="full")
    assert ids(batch="batch", preset="paper") == ids(preset="paper")
    assert ids(batch="batch", corrections=[]) == plain
    listed = ids(batch="batch", grid=SMALL_GRID | {"integrate": ["harmony", "mnn"]})
    assert len(listed) == 8
    assert all("+" in each for each in listed)


def test_an_uncorrected_pipeline_is_the_same_with_and_without_batches(batched):
    options = {"time": "time", "subsets": ONE_SUBSET, "grid": SMALL_GRID}
    plain, corrected = (steps_of(plan_of(batched, **options, batch=b)) for b in (None, "batch"))
    assert plain.keys() < corrected.keys()


def test_a_correction_without_batches_or_components_is_explained(batched):
    with pytest.raises(InputError, match="add --batch"):
        plan_of(batched, grid=SMALL_GRID | {"integrate": "harmony"})
    with pytest.raises(InputError, match="nothing in the grid gives 'harmony'"):
        plan_of(batched, batch="batch", grid={"integrate": "harmony", "method": "toomanycells"})
