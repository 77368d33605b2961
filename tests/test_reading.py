"""Files, values and annotations, as users bring them."""

import gzip

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy
from numpy.testing import assert_array_equal

from scsteady import AnalysisNote, InputError, simulate
from scsteady.core.reading.annotations import merge_obs
from scsteady.core.reading.time_order import as_time, plain_numbers
from scsteady.flows.planning.inputs import read_dataset
from scsteady.flows.settings.resolving import resolve_settings

from helpers import names

TABLE = "gene,c1,c2,c3\nActb,1,0,1200\nMü,0,5,6\nNA,7,8,0\n"
OBS = "cell,day\nc1,3\nc2,3\nc3,10\nc4,10\n"


def read(source, **options):
    return read_dataset(source, resolve_settings(**options))[0]


def write(folder, content, name="counts.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


@pytest.fixture
def adata():
    return simulate(n_cells=40, n_genes=60)


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        TABLE.replace(",", "\t"),
        TABLE.replace(",", ";").replace("\n", "\r\n"),
        TABLE.replace(",", " "),
        TABLE.replace(",", " , "),
        TABLE.replace("\n", ",\n"),
        TABLE.replace("\n", "\n\n,,,\n"),
        "My counts,,,\n# from run 7\n\n" + TABLE,
        TABLE + "Total,8,13,1206\n",
        TABLE.replace("1200", '"1,200"'),
        TABLE.replace(",", ";").replace("1200", "1200,0"),
        TABLE.encode("utf-8-sig"),
        TABLE.encode("utf-16"),
        TABLE.encode("cp1252"),
        ",gene,c1,c2,c3\n0,Actb,1,0,1200\n1,Mü,0,5,6\n2,NA,7,8,0\n",
        "c1,c2,gene,c3,remarks\n1,0,Actb,1200,fine\n0,5,Mu\u0308,6,\n7,8,NA,0,low\n",
        "cell,Actb,Mü,NA\nc1,1,0,7\nc2,0,5,8\nc3,1200,6,0\n",
    ],
)
def test_every_spelling_of_a_table_reads_the_same(tmp_path, content):
    counts = read(write(tmp_path, content)).counts
    assert (counts.cells.tolist(), counts.genes.tolist()) == (
        ["c1", "c2", "c3"],
        ["Actb", "Mü", "NA"],
    )
    assert counts.values.toarray().tolist() == [[1, 0, 7], [0, 5, 8], [1200, 6, 0]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TABLE.replace("gene,", ""), "--genes-in rows or --genes-in columns"),
        (TABLE.replace(",5,", ",,"), "row 'Mü' has no value under 'c2'"),
        (TABLE.replace(",5,", ",five,"), "has 'five' under 'c2'"),
        (TABLE.replace("1200", "1.201"), "may mark thousands"),
        ("c1,c2,c3\n0,1,2\n0,3,4\n", "first column .* holds counts"),
        ("", "no rows with several columns"),
        ("gene,c1,c2\n", "no header with rows of data"),
        (bytes(range(256)) * 9, "not a text table|no rows"),
    ],
)
def test_unclear_tables_are_refused_with_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path, content))


def test_orientation_from_the_flag_or_from_the_obs_table(tmp_path):
    path = write(tmp_path, gzip.compress(TABLE.replace("gene,", "").encode()), "r.csv.gz")
    assert read(path, genes_in="rows").counts.cells.tolist() == ["c1", "c2", "c3"]
    assert read(path, genes_in="columns").counts.genes.tolist() == ["c1", "c2", "c3"]
    assert read(path, obs=write(tmp_path, OBS, "obs.csv")).counts.cells.tolist() == [
        "c1",
        "c2",
        "c3",
    ]


@pytest.mark.parametrize(("prefix", "ending"), [("", ""), ("GSM1_", ".gz")])
def test_10x_folders_keep_gene_expression(tmp_path, prefix, ending):
    files = {
        "matrix.mtx": "%%MatrixMarket matrix coordinate integer general\n"
        "3 2 3\n1 1 4\n2 2 5\n3 1 9\n",
        "barcodes.tsv": "AA-1\nCC-1\n",
        "features.tsv": "E1\tX\tGene Expression\nE2\tX\tGene Expression\n"
        "A1\tCD3\tAntibody Capture\n",
    }
    for name, text in files.items():
        write(tmp_path, gzip.compress(text.encode()) if ending else text, prefix + name + ending)
    with pytest.warns(AnalysisNote, match="Repeated gene names"):
        counts = read(tmp_path).counts
    assert counts.genes.tolist() == ["X", "X-1"]
    assert counts.values.toarray().tolist() == [[4, 0], [0, 5]]


def test_missing_and_damaged_files(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read(tmp_path / "absent.h5ad")
    with pytest.raises(InputError, match="Check that it is complete"):
        read(write(tmp_path, b"\x89HDF\r\n\x1a\n", "cut.h5ad"))
    with pytest.raises(InputError, match="In R, write its counts"):
        read(write(tmp_path, b"x", "seurat.rds"))


@pytest.mark.parametrize(
    ("transform", "seen"),
    [
        (lambda x: np.log1p(x), "log-transformed"),
        (lambda x: np.log2(np.minimum(x, 1) + (x > 9) + 1), "log-transformed"),
        (lambda x: np.log1p(x / x.sum(axis=1, keepdims=True) * 1e4), "log-transformed"),
        (lambda x: x / x.sum(axis=1, keepdims=True) * 1e6, "every cell sums to about 1,000,000"),
        (lambda x: x / np.linspace(0.3, 1.7, len(x))[:, None], "divided by size factors"),
        (lambda x: x - x.mean(axis=0), "negative values"),
        (lambda x: np.where(x == 3, np.nan, x), "missing or infinite"),
    ],
)
def test_other_values_than_counts_point_to_the_counts_layer(adata, transform, seen):
    counts = adata.X.toarray()
    adata.X = transform(counts.astype(float))
    with pytest.raises(InputError, match=f"{seen}.*from before normalisation"):
        read(adata)
    adata.layers["umis"] = counts
    with pytest.raises(InputError, match=f"{seen}.*--layer umis"):
        read(adata)
    assert_array_equal(read(adata, layer="umis").counts.values.toarray(), counts)


def test_counts_in_raw_are_found(adata):
    adata.raw = adata
    logged = adata[:, :20].copy()
    logged.X = logged.X.astype(float).log1p()
    with pytest.raises(InputError, match="--layer raw"):
        read(logged)
    assert len(read(logged, layer="raw").counts.genes) == 60
    with pytest.raises(InputError, match=r"no layer 'count'.*'raw'"):
        read(logged, layer="count")


@pytest.mark.parametrize(
    "form", [np.float32, np.int64, scipy.sparse.csc_matrix, scipy.sparse.csr_array]
)
def test_storage_does_not_change_the_input(adata, form):
    expected = read(adata).content_hash
    adata.X = form(adata.X.toarray())
    assert read(adata).content_hash == expected
    assert read(adata[::-1, ::-1]).content_hash == expected


def test_estimated_counts_are_accepted_with_a_note(adata):
    adata.X = adata.X.toarray() * np.random.default_rng(0).uniform(0.8, 1.2, adata.shape)
    with pytest.warns(AnalysisNote, match="fractions"):
        assert read(adata).counts.values.sum() == pytest.approx(adata.X.sum(), rel=1e-5)


def time_order(labels, order=None):
    column = pd.Series(labels, name="t").repeat(2)
    return as_time(column, order, names(len(column))).names.tolist()


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ([10, 2, 0.5], ["0.5", "2", "10"]),
        (["10", "2", "-1", "NA", "2.0"], ["-1", "2", "10"]),
        (pd.Categorical(["10", "2"]), ["2", "10"]),
        (pd.Categorical(["2d", "0h", "12h"], ["0h", "12h", "1d", "2d"], True), ["0h", "12h", "2d"]),
        (pd.Categorical(["P0", "E17.5", "P3"], ordered=True), ["E17.5", "P0", "P3"]),
    ],
)
def test_time_follows_numbers_or_a_stored_order(labels, expected):
    assert time_order(labels) == expected


@pytest.mark.parametrize(
    "labels",
    [
        ["E17.5", "P0", "P3"],
        ["0h", "12h", "2d"],
        ["01/02/2024", "02/01/2024"],
        ["1,500", "2"],
        pd.Categorical(["P0", "P3", "P12"]),
        pd.Categorical(["P0", "P3", "P12"], ordered=True),
        pd.Categorical(["0h", "6h", "1d"], ordered=True),
        pd.Categorical(["1", "2", "10"], ordered=True),
    ],
)
def test_any_other_time_order_is_asked_for(labels):
    with pytest.raises(InputError, match="--time-order"):
        time_order(labels)
    assert time_order(labels, list(labels)) == list(labels)
    with pytest.raises(InputError, match="must name each label"):
        time_order(labels, list(labels)[1:])


@pytest.mark.parametrize(
    "content",
    [
        OBS,
        "Cells of run 7\n\n" + OBS,
        '"day"\n"c4",10\n"c3",10\n"c2",3\n"c1",3\n',
        "DAY;note;barcode\n3;;c1\n3;;c2\n10;x;c3\n10;;c4\n5;;other\n",
        OBS.replace("cell", ""),
        OBS + "c4,10\n",
    ],
)
def test_obs_tables_are_matched_by_name(tmp_path, content):
    adata = anndata.AnnData(np.eye(4), obs=pd.DataFrame(index=["c3", "c1", "c4", "c2"]))
    time = read(adata, obs=write(tmp_path, content), time="day").time
    assert time.names[time.labels].tolist() == ["10", "3", "10", "3"]
    assert adata.obs.empty


def test_cells_missing_from_obs_are_shown(tmp_path, adata):
    with pytest.raises(InputError, match=r"40 of the 40 cells .* 'cell0'.*match no cell: 'c1'"):
        read(adata, obs=write(tmp_path, OBS))


def test_roots_and_columns(adata):
    adata.obs["mixed"] = ["a", 1, None, 1.0] * 9 + ["A.", 1, "NA", "1"]
    assert read(adata, batch="mixed").batch.labels.tolist() == [1, 0, -1, 0] * 10
    assert np.flatnonzero(read(adata, root="cell7").root.labels == 0).tolist() == [7]
    assert_array_equal(
        read(adata, root="time=Day 0").root.labels == 0, adata.obs["time"] == "day 0"
    )
    for options, message in [
        ({"root": "cell99"}, "no cell 'cell99'"),
        ({"root": "time=day 9"}, "Its values: 'day 0'"),
        ({"time": "age"}, "no column 'age'.*'time'"),
        ({"time": "truth"}, "too many for time points"),
        ({"time": "label", "time_order": "line"}, "every cell has 'line'"),
    ]:
        with pytest.raises(InputError, match=message):
            read(adata, **options)


@pytest.mark.parametrize(
    ("labels", "values"),
    [
        (["0,637", "1,500", "2"], [0.637, 1.5, 2]),
        (["1,005.94", "1,500", "3.5"], [1005.94, 1500, 3.5]),
        (["1,500", "2,000", "3"], [np.nan, np.nan, 3]),
        (["1,5", "day 2"], [1.5, np.nan]),
    ],
)
def test_a_comma_in_a_number_is_read_as_the_column_shows(labels, values):
    np.testing.assert_array_equal(plain_numbers(labels), values)


def test_an_obs_column_replaces_one_that_differs_only_in_case(tmp_path):
    (tmp_path / "obs.csv").write_text("cell,Day\na,1\nb,2\n")
    merged = merge_obs(pd.DataFrame({"day": [9, 9]}, ["a", "b"]), tmp_path / "obs.csv")
    assert merged.to_dict("list") == {"Day": ["1", "2"]}
