from scsteady.reports.section import Card, Section


def card(study):
    return Card("How deep are the cells?", f"Up to {study.facts['deepest']:.0f} counts", [])


SECTION = Section(
    anchor="spread",
    title="Depth",
    card=card,
    content=lambda study: {"n": len(study.table("depths"))},
)
