"""A methods paragraph for a paper, with its references."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from ..analyses.structure.verdict import CONTINUOUS, GROUPS

_DESIGN = "Durmaz & Scott 2022, Evol Bioinform 18"
_SCSHAPER = "Smolander et al. 2022, Bioinformatics 38:1328"
_VERDICTS = {CONTINUOUS: "a continuum", GROUPS: "separate groups"}


def methods_paragraph(
    summary: Mapping[str, Any], subsets: pd.DataFrame, n_pipelines: int
) -> tuple[str, list[str]]:
    """The text, and the references that its numbers point to."""
    references = [_DESIGN]

    def cited(text: str, reference: str) -> str:
        if reference and reference not in references:
            references.append(reference)
        return f"{text} [{references.index(reference) + 1}]" if reference else text

    versions, counts, answers = summary["versions"], summary["analyses"], summary["answers"]
    stages = [
        f"{words} ({', '.join(cited(name, plugin['cites']) for name, plugin in own.items())})"
        for stage, words in summary["stages"].items()
        if (own := {n: p for n, p in summary["plugins"].items() if p["stage"] == stage})
    ]
    libraries = ", ".join(
        f"{n} {v}" for n, v in versions.items() if n not in ("scsteady", "python")
    )
    within = summary["input"]["thresholds_within"]
    mito = subsets["mito_percent"].dropna()
    sentences = [
        f"The robustness of the results was assessed with scsteady {versions['scsteady']} (Python "
        f"{versions['python']}; {libraries}; seed {summary['seed']}), after Durmaz and Scott [1].",
        f"Of {summary['input']['cells']:,} cells and {summary['input']['genes']:,} genes, subsets "
        f"kept the cells at most {_either(subsets['mads'])} median absolute deviations below the "
        f"median log number of detected genes{f' of their {within}' if within else ''}"
        f"{f' and with at most {_either(mito)}% mitochondrial counts' if len(mito) else ''}, and "
        f"the genes detected in {_either(subsets['gene_percent'])}% of those cells.",
        f"Each went through {n_pipelines} pipelines that combined scsteady's implementations of "
        f"{'; '.join(stages)}.",
        f"Of {counts['planned']:,} analyses, {counts['failed']:,} failed and {counts['skipped']:,} "
        "did not apply.",
        "Clusterings were compared by the adjusted Rand index and trajectories by the Spearman "
        "correlation of geodesic distances, against each method's agreement with itself under new "
        "seeds and on 80% of the cells.",
        "Tests on held-out halves of the genes found "
        f"{_VERDICTS.get(summary['structure'], 'neither a continuum nor separate groups')}.",
    ]
    if best := answers["recommended"]["clustering"]:
        sentences.append(
            "Consensus clusters came from average linkage on the share of pipelines that put two "
            f"cells together; {best['pipeline']} was closest to them (index {best['score']:.2f})."
        )
    if best := answers["recommended"]["trajectory"]:
        guide = cited("an ensemble extension of scShaper", _SCSHAPER)
        guide = "their first principal component" if answers["guide_failure"] else guide
        guide = "a tree through the cells, along each lineage" if answers["lineages"] > 1 else guide
        sentences.append(
            f"The consensus pseudotime is a mean of the pipelines' orderings, weighted by their "
            f"correlation with {guide}; {best['pipeline']} was closest to it (correlation "
            f"{best['score']:.2f})."
        )
    return " ".join(sentences), references


def _either(values: pd.Series) -> str:
    texts = [f"{value:g}" for value in sorted(values.unique())]
    return " or ".join(filter(None, [", ".join(texts[:-1]), texts[-1]]))
