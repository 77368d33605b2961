"""The table of answers.

A new answer is a row here, a folder beside this file whose `answer.py` defines `ANSWER`, and a
section of the same name in `reports/sections/`.
"""

from importlib import import_module

from .interface import Answer

# In the order in which the report and the terminal give them.
ANSWERS = [
    "structure",
    "noise_floor",
    "attribution",
    "consensus",
    "own_results",
]


def answers() -> dict[str, Answer]:
    return {name: import_module(f"{__package__}.{name}.answer").ANSWER for name in ANSWERS}
