"""The table of answers.

A new answer is a row here, a folder beside this file whose `answer.py` defines `ANSWER`, and a
section of the same name in `reports/sections/` if it has a question of its own.
"""

from importlib import import_module

from .interface import Answer

# In the order in which the report and the terminal give them.
ANSWERS = [
    "audit",
    "batches",
    "structure",
    "clusters",
    "noise_floor",
    "attribution",
    "consensus",
    "own_results",
    "doublets",
]


def answers() -> dict[str, Answer]:
    return {name: import_module(f"{__package__}.{name}.answer").ANSWER for name in ANSWERS}
