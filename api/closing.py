"""What the commands print about a finished study, comparison or benchmark."""

import textwrap
from typing import Any

from ..core.study_folder import BENCHMARK, StudyFolder
from ..reports.section import cards_of, studies_of, verdicts_of
from ..reports.stored_study import StoredStudy
from ..reports.words.findings import failure_causes
from ..reports.words.glossary import counted
from ..reports.words.leads import lead_sentences
from .printing import say

_MOST_CAUSES = 5


def print_samples_closing(folder: StudyFolder) -> None:
    """How each row of a sample sheet went, and where the comparison is."""
    studies = studies_of(folder)
    for row in folder.table("samples").itertuples():
        counts = f"{row.done:,.0f} analyses done, {row.failed:,.0f} failed"
        say(f"{row.sample}: {f'failed. {row.reason}' if row.reason else counts}")
        if row.sample in studies:
            say(*(f"  {card.question} {card.short}." for card in verdicts_of(studies[row.sample])))
    say(f"Comparison: {folder.report}")


def print_benchmark_closing(folder: StudyFolder) -> None:
    """Each method's mean scores, the failures and where the page is."""
    from ..reports.benchmark_page import ranking

    table, columns = (
        ranking(folder),
        [*folder.summary()[BENCHMARK]["headline"], "seconds", "failed"],
    )
    say(*table[columns].rename_axis(None).round(3).to_string().splitlines())
    say(*lead_sentences(table[columns[0]], folder.table("tests")))
    _print_causes(failure_causes(folder.table("scores")), "run")
    say(f"Report: {folder.report}")


def print_closing(folder: StudyFolder) -> None:
    """The counts, the failures, the answers and where the report is."""
    counts = folder.summary()["analyses"]
    say(
        f"{counts['planned']:,} analyses: {counts['done']:,} done, {counts['failed']:,} failed, "
        f"{counts['skipped']:,} skipped."
    )
    causes = failure_causes(folder.table("analyses"))
    _print_causes(causes, "analysis")
    if causes:
        say("analyses.csv lists every failure. The same command tries them again.")
    for answer in cards_of(StoredStudy(folder)):
        text = " ".join([*answer.sentences, *answer.warnings])
        say("", f"{answer.question} {answer.short}.")
        lines = textwrap.wrap(text, 98, break_long_words=False, break_on_hyphens=False)
        say(*(f"  {line}" for line in lines))
        if answer.command:
            say(f"    {answer.command}")
    say("")
    say(f"Report: {folder.report}")


def _print_causes(causes: list[dict[str, Any]], what: str) -> None:
    for cause in causes[:_MOST_CAUSES]:
        say(f"Failed ({counted(cause['count'], what)}): {cause['reason']}")
    if rest := causes[_MOST_CAUSES:]:
        say(f"The report has {counted(len(rest), 'further cause')}.")
