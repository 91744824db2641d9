"""A fact about the whole program whose readers depend only on the keys that they look up."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, TypeVar

from cudascope.incremental.codec import Codec
from cudascope.incremental.snapshot import digest
from cudascope.incremental.trace import Trace
from cudascope.model.serialization import pack

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")
#: Turns a value into the plain data that is compared between scans.
Summary = Callable[[Any], object]

#: The label for a read of the list of keys. No name holds a line break.
_ALL_KEYS = "\n"


class Table(Mapping[Key, Value]):
    """A mapping that records each lookup, including those that find nothing."""

    def __init__(
        self, name: str, data: Mapping[Key, Value], summary: Summary, trace: Trace, codec: Codec
    ) -> None:
        self._name = name
        self._data = data
        self._summary = summary
        self._trace = trace
        self._codec = codec
        self._digests: dict[str, bytes] = {}

    def __getitem__(self, key: Key) -> Value:
        self._trace.reads.keys[self._name].add(key)
        return self._data[key]

    def __contains__(self, key: object) -> bool:
        self._trace.reads.keys[self._name].add(key)
        return key in self._data

    def get(self, key: Key, default: Any = None) -> Any:
        self._trace.reads.keys[self._name].add(key)
        return self._data.get(key, default)

    def __iter__(self) -> Iterator[Key]:
        self._trace.reads.keys[self._name].add(_ALL_KEYS)
        return iter(self._data)

    def __len__(self) -> int:
        self._trace.reads.keys[self._name].add(_ALL_KEYS)
        return len(self._data)

    def answers(self, labels: Iterable[str]) -> bytes:
        """A digest of the entries with these labels."""
        return digest(b"".join(map(self._digest, filter(self._by_label.__contains__, labels))))

    def _digest(self, label: str) -> bytes:
        if label not in self._digests:
            keys = self._by_label[label]
            values = [] if label == _ALL_KEYS else [self._summary(self._data[k]) for k in keys]
            self._digests[label] = digest(pack((keys, values), self._codec.fingerprint))
        return self._digests[label]

    @cached_property
    def _by_label(self) -> dict[str, list[Key]]:
        found = defaultdict(list, {_ALL_KEYS: list(self._data)})
        for key in self._data:
            found[self._codec.label(key)].append(key)
        return dict(found)
