"""The machine that this process runs on."""

import os
import platform
from pathlib import Path


def cpu_model() -> str:
    """Such as `x86_64 znver3`. It decides which instructions compiled code uses."""
    from llvmlite import binding

    return f"{platform.machine()} {binding.get_host_cpu_name()}"


def cache_folder() -> Path:
    """Where what speeds up a later start is kept. It never holds data, and can be deleted."""
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "scsteady"
