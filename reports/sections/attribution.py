"""The choices that move the results most."""

from ..glossary import RESULTS
from ..section import Card, Section, records_by
from ..stored_study import StoredStudy

_NOTABLE_EFFECT = 0.02  # Convention: the same margin within which pipelines are tied.


def _card(study: StoredStudy) -> Card:
    table, sentences, shorts = study.table("attribution"), [], []
    table = table.assign(axis=table["axis"].map(study.axis_label))
    table = table[table["result"].isin(study.kinds)]
    for kind in study.kinds:
        tested, things = table[table["result"] == kind].dropna(subset="effect"), RESULTS[kind]
        notable = tested[tested["effect"] >= _NOTABLE_EFFECT][:2]
        if len(notable):
            effects = (f"{row.axis} costs {row.effect:.2f}" for row in notable.itertuples())
            shorts.append(f"{things}: {notable['axis'].iloc[0]}")
            sentences.append(
                f"For the {things}, another {' and another '.join(effects)} in agreement, "
                "beyond a new seed."
            )
        elif len(tested):
            shorts.append(f"{things}: none")
            sentences.append(f"No choice moves the {things} much more than a new seed does.")
    if len(untested := table["axis"][table["pairs"] == 0].unique()):
        sentences.append(
            f"Untested, as subsets barely differ or do not vote: {', '.join(untested)}."
        )
    return Card("Which choice matters?", "; ".join(shorts).capitalize() or "Not tested", sentences)


SECTION = Section(
    anchor="choices",
    title="Choices",
    card=_card,
    content=lambda study: {"effects": records_by(study.table("attribution"), "result")},
)
