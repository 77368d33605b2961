"""Printing text that may come from users' files."""

import sys


def say(*lines: str) -> None:
    # Names come from users' files: control characters in them must not steer the terminal.
    for line in lines:
        text = "".join(c if c.isprintable() else " " for c in line)
        print(text.encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding), flush=True)
