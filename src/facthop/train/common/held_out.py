"""Splits off validation data by a hash of its words, so that it falls on one side wherever it appears."""

import hashlib


def is_held_out(text: str, share: float) -> bool:
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:4]) < share * 2**32
