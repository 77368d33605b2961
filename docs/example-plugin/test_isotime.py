import pytest
from scsteady_isotime import Isotime

import scsteady
from scsteady.methods.conformance import conformance_cases


@pytest.mark.parametrize(("plugin", "check"), conformance_cases([Isotime]))
def test_conforms(plugin, check):
    check(plugin)


def test_recovers_a_simulated_line():
    out = scsteady.apply(scsteady.simulate("line"), "none/log/pca/isotime", time="time")
    assert out.obs["pseudotime"].corr(out.obs["truth"]) > 0.95
