"""The IR of the definitions that were parsed on demand, by this scan or an earlier one."""

from hashlib import blake2b

from cudascope.frontend.units import encoded_code
from cudascope.program.files import Symbol

#: Encoded IR by its file's path and a digest of its definition, so none can be out of date.
Codes = dict[str, dict[bytes, bytes]]


class IrCache:
    def __init__(self, earlier: Codes) -> None:
        self._earlier = earlier
        #: The IR that this scan has used.
        self.used: Codes = {}
        #: The IR that was parsed since the last `take_new`.
        self._new: Codes = {}

    def code(self, symbol: Symbol) -> bytes:
        d, path = symbol.untracked_definition, symbol.file.path
        if d.code:
            return d.code
        read = ascii((d.kind, d.name, d.at, d.start, d.end, d.header, d.template, d.text))
        key = blake2b(read.encode(), digest_size=16).digest()
        code = self.used.get(path, {}).get(key) or self._earlier.get(path, {}).get(key)
        if not code:
            code = self._new.setdefault(path, {})[key] = encoded_code(d)
        self.used.setdefault(path, {})[key] = code
        return code

    def take_new(self) -> Codes:
        new, self._new = self._new, {}
        return new

    def add(self, codes: Codes) -> None:
        for path, found in codes.items():
            self.used.setdefault(path, {}).update(found)

    def to_keep(self, unchanged: set[str]) -> Codes:
        """The IR for the next scan: all that was used, and the earlier IR of unchanged files."""
        kept = {path: codes for path, codes in self._earlier.items() if path in unchanged}
        return kept | {path: kept.get(path, {}) | codes for path, codes in self.used.items()}
