"""What a study or an ordering says about batches, in sentences."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..core.errors import listing


def batch_cautions(
    within: str | None, conditions: Sequence[str], unmatched: Sequence[str]
) -> list[str]:
    """What cannot be told from a batch effect, and whether it was kept."""
    cautions = []
    if within:
        cautions.append(
            f"The batches nest in {within!r}, so its differences cannot be told from batch "
            "effects. They are kept, and batches are corrected only within it."
        )
    if conditions:
        cautions.append(
            f"The batches nest in {listing(conditions)}, so a correction removes those differences "
            f"too. --batch-within {conditions[0]!r} keeps them."
        )
    if unmatched:
        cautions.append(
            f"The cells of {listing(unmatched, 5)} lie apart, and match no other batch's. They may "
            "be a population of their own or a batch effect, and are left where they are."
        )
    return cautions


def unnamed_batch_sentence(found: Mapping[str, Any]) -> str:
    """From what `splitting_column` gives."""
    return (
        f"The {found['samples']:,} samples in {found['column']!r} are one of the main differences "
        f"between these cells, with {found['share']:.0%} of the signal."
    )
