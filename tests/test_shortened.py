"""Large studies, which run a part of the grid on the stricter subsets."""

from collections import Counter, defaultdict

import pytest

import scsteady
from scsteady import InputError
from scsteady.flows.planning.fraction import preprocessing_of

from helpers import SMALL_GRID, plan_of
from report_jobs import do_every_job

SUBSETS = {"mads": [0.5, 1, 4], "gene_percents": [1, 50]}


@pytest.fixture
def all_are_large(monkeypatch):
    monkeypatch.setattr("scsteady.flows.planning.fraction.WHOLE_UP_TO", 100)
    monkeypatch.setattr("scsteady.flows.planning.fraction.CHEAP_UP_TO", 0)


def ran(plan):
    found = defaultdict(set)
    for analysis in plan.to_compute:
        found[analysis.subset.name].add(preprocessing_of(analysis.pipeline))
    return found


def test_small_inputs_run_the_whole_grid(line):
    plan = plan_of(line, subsets=SUBSETS)
    assert len(plan.analyses) == 6 * len(plan.pipelines)


@pytest.mark.usefixtures("all_are_large")
def test_preprocessings_take_even_turns(line):
    plan = plan_of(line, subsets=SUBSETS)
    lenient, *others = ran(plan).values()
    assert len(lenient) == 4
    assert [len(each) for each in others] == [1] * 5
    assert sorted(Counter(name for each in others for name in each).values()) == [1, 1, 1, 2]
    assert any(text.startswith("Shortened to") for text in plan.outline())


@pytest.mark.usefixtures("all_are_large")
def test_each_threshold_meets_every_method_and_no_subset_makes_many_components(line):
    plan = plan_of(line, subsets=SUBSETS, time="time")
    for subset in plan.subsets[1:]:
        own = [each for each in plan.to_compute if each.subset is subset]
        steps = {step for each in own for step in each.result.lineage()}
        assert sum(step.short_name == "components" for step in steps) == 2
        methods = {each.pipeline.method.name for each in own}
        if subset.name.startswith("4mad") or subset.name.endswith("_1pct"):
            assert methods == {each.method.name for each in plan.pipelines} - {"wot"}
        else:
            assert "leiden" in methods
            assert len(methods) < 8


def test_a_small_grid_stays_whole_on_more_cells():
    data = scsteady.simulate(n_cells=600, n_genes=60)
    assert plan_of(data, subsets=SUBSETS).turns
    assert not plan_of(data, subsets=SUBSETS, grid=SMALL_GRID).turns


@pytest.mark.usefixtures("all_are_large")
@pytest.mark.parametrize(
    "options",
    [
        {"exhaustive": True},
        {"preset": "paper", "grid": SMALL_GRID},
        {"subsets": {"mads": [1, 4], "gene_percents": [1, 50]}},
    ],
)
def test_the_whole_cross_where_it_is_wanted_or_subsets_are_few(line, options):
    plan = plan_of(line, **{"subsets": SUBSETS} | options)
    assert len(plan.analyses) == len(plan.subsets) * len(plan.pipelines)


@pytest.mark.usefixtures("all_are_large")
def test_no_turn_goes_to_what_is_skipped_and_an_audit_runs_everywhere(line):
    plan = plan_of(line, subsets=SUBSETS, normalised=True, audit="none/log/pca/leiden")
    assert {turn.preprocessing for turn in plan.turns.values()} == {"none/log", "none/rank"}
    assert sum(each.pipeline.id == "none/log/pca/leiden" for each in plan.to_compute) == 6


@pytest.mark.slow
@pytest.mark.usefixtures("all_are_large", "prefect_server")
def test_a_shortened_study_says_so_and_has_the_whole_ones_answers(line, browse, tmp_path, request):
    options = {"grid": SMALL_GRID, "subsets": SUBSETS, "repeats": 1, "progress": False}
    study = scsteady.run(line, tmp_path, **options)
    assert study.table("subsets")["only"].tolist()[:3] == ["", "none/log", "none/rank"]
    with pytest.raises(InputError, match="--exhaustive"):
        study.result("none/rank/pca/leiden", subset="4mad_50pct")

    def check(page):
        assert "a part of the pipelines" in page.locator("header").inner_text()
        assert "each other subset ran" in page.locator("#paragraph").inner_text()
        do_every_job(page, study)

    browse(tmp_path, check)
    request.getfixturevalue("no_report")
    short = study.table("cells")["pseudotime"]
    whole = scsteady.run(line, tmp_path, exhaustive=True, **options)
    assert set(study.analyses["result"]) < set(whole.analyses["result"])
    assert whole.summary["structure"] == study.summary["structure"]
    assert whole.table("cells")["pseudotime"].corr(short) > 0.99


@pytest.mark.slow
@pytest.mark.usefixtures("all_are_large", "prefect_server", "no_report")
def test_cuts_through_a_continuum_do_not_depend_on_how_much_of_the_grid_ran(tmp_path):
    data = scsteady.simulate("fork", n_cells=400, n_genes=400, seed=8)
    grid = {"preprocess": ["none/log", "none/rank"], "method": ["leiden"]}
    options = {"grid": grid, "subsets": SUBSETS, "repeats": 1, "progress": False}
    found = []
    for exhaustive in (False, True):
        study = scsteady.run(data, tmp_path, exhaustive=exhaustive, **options)
        found.append((len(study.analyses), study.table("cells")["cluster"].tolist()))
    assert set(study.table("clusters")["finding"]) == {"cut"}
    assert found[0][0] < found[1][0]
    assert found[0][1] == found[1][1]
