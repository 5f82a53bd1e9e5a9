"""Fact ids. They derive from content, so an id means the same fact in every base.

An id is `f_`, then 10 hex digits for the two things that the fact links, 10 for all its content, and 2 that catch a
typing slip. So even a fact that was read while answering, and never stored, can be retracted by its id.
"""

import re
from functools import lru_cache
from hashlib import blake2b
from zlib import crc32

from facthop.text import key

_PAIR = 16**10


def fact_id(subject: str, relation: str, value: str, origin: str, state: str) -> str:
    content = f"{len(subject)} {len(relation)} {origin} {state} {subject}{relation}{value}"
    body = pair_of(subject, value) + blake2b(content.encode(errors="surrogatepass"), digest_size=5).hexdigest()
    return f"f_{body}{crc32(body.encode()) & 255:02x}"


def is_fact_id(text: str) -> bool:
    return bool(re.fullmatch("f_[0-9a-f]{22}", text)) and int(text[-2:], 16) == crc32(text[2:-2].encode()) & 255


def pair_of(one: str, other: str) -> str:
    """The same in either order, and for any spelling of the two."""
    return f"{(_number(one) + _number(other)) % _PAIR:010x}"


def pair_part(identifier: str) -> str:
    return identifier[2:12]


@lru_cache(maxsize=65536)
def _number(name: str) -> int:
    return int.from_bytes(blake2b(key(name).encode(), digest_size=5).digest())
