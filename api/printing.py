"""Printing text that may come from users' files."""

import sys

from ..core.errors import printable


def say(*lines: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    for line in lines:
        print(printable(line).encode(encoding, "replace").decode(encoding), flush=True)
