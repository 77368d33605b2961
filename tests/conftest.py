import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

CHECKOUT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and of the original programs' outputs."""
    folder = Path(os.environ.get("SCSTEADY_SHARED", CHECKOUT.parent / "shared"))
    if not (folder / "reference").is_dir():
        pytest.skip("no reference data: set SCSTEADY_SHARED")
    return folder
