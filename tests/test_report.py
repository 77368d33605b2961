"""The report in a real browser."""

import pandas as pd
import pytest

import scsteady

from helpers import ONE_SUBSET, SMALL_GRID


def test_the_report_shows_the_study(line_study, browse):
    def check(page):
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 300)")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        for name in line_study.summary["matrices"]:
            assert page.locator(f"#{name} img").count() >= 1
        answers = page.locator("#answers").inner_text()
        assert "Yes: one line" in answers
        assert all(pipeline in answers for pipeline in line_study.summary["recommended"].values())
        page.set_viewport_size({"width": 1440, "height": 900})
        assert page.locator("nav").bounding_box()["y"] < 900
        assert "Traag et al. 2019" in page.locator("#paragraph").inner_text()
        assert "day 6" in page.locator("#subsets").inner_text()
        assert "No analysis failed" in page.locator("#problems").inner_text()

        shown = page.locator("#gallery figure:visible")
        assert shown.get_attribute("data-tab") == "time"
        page.get_by_role("button", name="pseudotime: scshaper").click()
        assert shown.get_attribute("data-tab") == "pseudotime: scshaper"

        heatmap = page.locator("#leiden_ari img").first
        heatmap.scroll_into_view_if_needed()
        page.wait_for_timeout(200)
        box = heatmap.bounding_box()
        heatmap.hover(position={"x": 0.8 * box["width"], "y": 0.4 * box["height"]})
        first, second, figures = page.locator("#readout").inner_text().split("\n")
        expected = line_study.matrix("leiden_ari").loc[first, second]
        assert first != second
        assert float(figures.split()[0]) == pytest.approx(expected, abs=0.006)
        heatmap.click(position={"x": 0.8 * box["width"], "y": 0.4 * box["height"]})
        captions = page.locator("#leiden_ari .beside figcaption").all_inner_texts()
        assert captions[:2] == [f"{first}: clusters", f"{second}: clusters"]
        inked = "canvas => canvas.getContext('2d').getImageData(0, 0, 600, 600).data.some(Boolean)"
        assert page.locator("#leiden_ari canvas").last.evaluate(inked)

    browse(line_study.path, check)
    assert (line_study.path / "report.html").stat().st_size < 8e6
    assert (line_study.path / "figures/leiden_ari.pdf").read_bytes().startswith(b"%PDF")


def test_users_text_stays_text(line, prefect_server, browse, tmp_path):
    labels = ["</script><img src=x onerror=alert(1)>", "=1+1", "$\\frac{a$", "'{日}"]
    adata = line.copy()
    adata.obs["<i>t"] = adata.obs["time"].cat.rename_categories(labels)
    adata.obs_names, adata.var_names = "@" + adata.obs_names, "=<img src=x>" + adata.var_names
    grid = SMALL_GRID | {"method": ["leiden", "wot"]}
    study = scsteady.run(
        adata, tmp_path / "{a}<b>", time="<i>t", subsets=ONE_SUBSET, grid=grid, progress=False
    )

    def check(page):
        assert all(label in page.locator("#subsets").inner_text() for label in labels)
        assert "{a}<b>" in page.title()

    browse(study.path, check)
    assert study.table("subset_groups")["group"].tolist() == labels
    assert set(study.table("results/4mad_1pct")["cell"]) <= set(adata.obs_names)
    for path in study.path.rglob("*.csv"):
        text = pd.read_csv(path).select_dtypes(exclude="number").stack().dropna()
        assert not any(str(value).startswith(("=", "@", "+", "-")) for value in text)
