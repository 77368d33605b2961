"""Real files, and scran's cell filter."""

import gzip

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from scsteady.api.terminal import input_facts
from scsteady.methods.qc.mad import passing_cells

FORMATS = {
    "10x_v2_mtx": (80, 240, 23_110, "ATGCCAGAACGACT-1", "MS4A1"),
    "10x_v3_mtx": (1107, 507, 41_549, "AAACCCAAGGAGAGTA-1", "CH507-9B2.2"),
    "10x_v2.h5": (12, 343, 12, "AACACGTGTACGCTGC-1", "DSCAM"),
    "10x_v3.h5": (1107, 507, 41_549, "AAACCCAAGGAGAGTA-1", "CH507-9B2.2"),
    "drg_20_cells.loom": (20, 20, 1039, "10X43_2_ACTCGAGTTCAG-", "Nnat"),
    "anndata_0_7_0.h5ad": (30, 20, 285, "cell0", "gene0"),
    "pbmc_r_style.txt": (80, 230, 19_633, "ATGCCAGAACGACT", "MS4A1"),
    "cellmix1_r_style.csv.gz": (266, 11_798, 1_633_091, "L19", "ENSG00000250584"),
    "epidermis_geo_style.tsv.gz": (350, 3890, 2_806_046, "1772067055_B03", "Cst6"),
    "featurecounts.out": (
        6,
        198,
        28_707,
        "WT__3_S3/add_read_group/WT__3_S3.bam",
        "gene-LEPBI_RS00020",
    ),
    "featurecounts_one_sample.out": (
        1,
        198,
        5073,
        "WT__1_S1/add_read_group/WT__1_S1.bam",
        "gene-LEPBI_RS00020",
    ),
}


def repacked(path, folder):
    """A copy that is gzipped if the original is not, and plain if it is."""
    if path.is_dir():
        for file in path.iterdir():
            repacked(file, folder)
        return folder
    packed = path.suffix == ".gz"
    copy = folder / (path.stem if packed else f"{path.name}.gz")
    content = path.read_bytes()
    copy.write_bytes(gzip.decompress(content) if packed else gzip.compress(content, 1))
    return copy


@pytest.mark.parametrize("as_given", [True, False])
@pytest.mark.parametrize("name", FORMATS)
def test_files_as_users_bring_them(shared, tmp_path, name, as_given):
    path = shared / "formats" / name
    facts = input_facts(path if as_given else repacked(path, tmp_path))
    assert "droplets" not in (facts["problem"] or "")
    keys = ("cells", "genes", "total_counts", "first_cell", "first_gene")
    assert tuple(facts[key] for key in keys) == FORMATS[name]


def test_cell_filter_is_scuttles(shared):
    folder = shared / "reference/preprocessing"
    detected = np.count_nonzero(np.load(folder / "synthetic_input.npz")["counts"], axis=1)
    for mads, low in enumerate(np.load(folder / "synthetic_scran.npz")["low_detected"], 1):
        assert_array_equal(~passing_cells(detected, np.zeros(len(detected)), mads), low)
