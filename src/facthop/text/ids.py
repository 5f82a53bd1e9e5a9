"""Fact ids. They derive from content, so an id means the same fact in every base.

An id is `f_`, then 10 hex digits for the two things that the fact links, 10 for all its content, and 2 that catch a
typing slip. A hop that was read while answering is stored nowhere, so its id goes on to spell out its words.
"""

import json
import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple
from zlib import crc32

from facthop.text.words import key, storable

_PAIR = 16**10
_LENGTH = 24


class HopWords(NamedTuple):
    """A hop's statement, and the digest of the sentence that it was read in."""

    subject: str
    relation: str
    value: str
    sentence: str


def fact_id(subject: str, relation: str, value: str, origin: str, state: str) -> str:
    content = f"{len(subject)} {len(relation)} {origin} {state} {subject}{relation}{value}"
    body = pair_of(subject, value) + blake2b(content.encode(errors="surrogatepass"), digest_size=5).hexdigest()
    return f"f_{body}{crc32(body.encode()) & 255:02x}"


def hop_id(hop: HopWords) -> str:
    spelt = json.dumps(hop, ensure_ascii=False, separators=(",", ":")).encode(errors="surrogatepass")
    return f"{fact_id(*hop[:3], 'text', 'asserted')}_{urlsafe_b64encode(spelt).decode().rstrip('=')}"


def hop_words(identifier: str) -> HopWords | None:
    """What a hop's id spells out; None for any other text."""
    try:
        hop = HopWords(*json.loads(urlsafe_b64decode(identifier[_LENGTH + 1 :] + "==")))
        return hop if all(storable(part) == part for part in hop) and hop_id(hop) == identifier else None
    except (ValueError, TypeError, RecursionError):
        return None


def short_id(identifier: str) -> str:
    """The id without a hop's words, which is the id that the same fact has if it is stored."""
    return identifier[:_LENGTH]


def is_fact_id(text: str) -> bool:
    is_short = bool(re.fullmatch("f_[0-9a-f]{22}", text)) and int(text[-2:], 16) == crc32(text[2:-2].encode()) & 255
    return is_short or hop_words(text) is not None


def digest_of(*parts: str) -> str:
    """Identifies some words, whatever their case and punctuation, without keeping them."""
    return blake2b("\n".join(map(key, parts)).encode(), digest_size=5).hexdigest()


def pair_of(one: str, other: str) -> str:
    """The part of an id for a fact's two ends. It is the same in either order, and for any spelling of the two."""
    return f"{(_number(one) + _number(other)) % _PAIR:010x}"


def pair_part(identifier: str) -> str:
    return identifier[2:12]


@lru_cache(maxsize=65536)
def _number(name: str) -> int:
    return int.from_bytes(blake2b(key(name).encode(), digest_size=5).digest())
