"""Measure the tables of timings.md: `python benchmarks/speed.py [SECTION ...]`.

Each section replaces its file in `results/`, and the page is then written again.
All sections together take about two hours on two cores.
"""

import argparse
import tempfile
from importlib import import_module
from pathlib import Path

import common  # noqa: F401 - limits the threads before NumPy loads
from render_timings import write_page

SECTIONS = {
    "peers": "peers.main",
    "sparse": "plugins.sparse",
    "deep": "plugins.deep",
    "approximations": "approximations.main",
    "commands": "interfaces.commands",
    "functions": "interfaces.functions",
    "served": "served.main",
    "features": "features.main",
    "subset": "studies.one_subset",
    "paper": "studies.paper",
    "sizes": "studies.sizes",
    "workers": "studies.workers",
    "engines": "studies.engines",
    "numerics": "numerics.main",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; all by default")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the simulated inputs")
    parser.add_argument("--studies", type=Path, help="a folder that keeps what is computed")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - SECTIONS.keys():
        parser.error(f"no section {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as temporary:
        from timing.inputs import Inputs
        from timing.recording import recorded

        inputs = Inputs(arguments.keep or Path(temporary))
        for name in arguments.sections or SECTIONS:
            module, function = SECTIONS[name].split(".")
            with tempfile.TemporaryDirectory() as scratch, recorded(name):
                (output := (arguments.studies or Path(scratch)) / name).mkdir(parents=True)
                getattr(import_module(f"timing.{module}"), function)(inputs, output)
            write_page()


if __name__ == "__main__":
    main()
