"""Digests that are the same in every process and on every machine."""

import hashlib
import json
from collections.abc import Iterable

import numpy as np


def digest(*parts: object) -> str:
    """Hash arrays and JSON values to 32 hexadecimal digits."""
    state = hashlib.blake2b(digest_size=16)
    for part in parts:
        if isinstance(part, np.ndarray) and part.dtype.kind not in "OU":
            state.update(f"{part.dtype.str}{part.shape}".encode())
            state.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
        else:
            plain = part.tolist() if isinstance(part, np.ndarray) else part
            state.update(json.dumps(plain, sort_keys=True).encode() + b"\0")
    return state.hexdigest()


def scrambled_order(names: Iterable[str]) -> np.ndarray:
    """Order items by a hash of their names, which owes nothing to file order or to time."""
    return np.argsort([hashlib.blake2b(name.encode(), digest_size=8).hexdigest() for name in names])
