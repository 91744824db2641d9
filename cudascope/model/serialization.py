"""Encodes plain data for the cache and for other processes. Decoding it never runs code."""

import json
from collections.abc import Callable
from typing import Any

import msgspec

#: No MessagePack starts with this byte.
_JSON = b"\xc1"


def pack(data: object, hook: Callable[[Any], Any] | None = None) -> bytes:
    try:
        return msgspec.msgpack.encode(data, enc_hook=hook)
    except (UnicodeEncodeError, OverflowError):
        # A path that isn't UTF-8, or a number of over 64 bits.
        return _JSON + json.dumps(msgspec.to_builtins(data, enc_hook=hook)).encode()


def unpack(
    data: bytes | memoryview, kind: Any, hook: Callable[[type, Any], Any] | None = None
) -> Any:
    """Raises ValueError if it isn't data of that kind."""
    try:
        if data[:1] == _JSON:
            return msgspec.convert(json.loads(bytes(data[1:])), kind, dec_hook=hook, str_keys=True)
        return msgspec.msgpack.decode(data, type=kind, dec_hook=hook)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(error) from error
