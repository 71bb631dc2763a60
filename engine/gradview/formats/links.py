"""A page's state as a short text for its URL: `1.` and then compressed JSON in base64.

People keep links, so version 1 must open for ever. A link holds every value, never a difference
from a default, and zlib's checksum tells a damaged one from a whole one.
"""

import base64
import json
import zlib
from typing import Any

from gradview.core.errors import InputError

MAX_LINK_LENGTH = 6000  # proxies and chat programs cut URLs at about 8,000 characters
_VERSION = "1"
_MOST_BYTES_UNPACKED = 2**20


def encode_state(state: dict[str, Any]) -> str | None:
    """None if the state is too large for a link."""
    text = json.dumps(state, separators=(",", ":")).encode()
    if len(text) > _MOST_BYTES_UNPACKED:
        return None
    link = f"{_VERSION}.{base64.urlsafe_b64encode(zlib.compress(text, 9)).decode().rstrip('=')}"
    return link if len(link) <= MAX_LINK_LENGTH else None


def decode_state(link: str) -> dict[str, Any]:
    version, _, packed = link.partition(".")
    if version != _VERSION and version.isdecimal():
        raise InputError("it comes from a newer gradview")
    try:
        unpacker = zlib.decompressobj()
        text = unpacker.decompress(base64.urlsafe_b64decode(packed + "=="), _MOST_BYTES_UNPACKED)
        state = json.loads(text) if unpacker.eof and version == _VERSION else None
    except (ValueError, zlib.error, RecursionError):
        state = None
    if not isinstance(state, dict):
        raise InputError("it is cut short or damaged")
    return state
