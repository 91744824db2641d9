"""A store of units and records, keyed by digests, that any number of scans may share.

An entry is one file, which starts with a checksum and is never changed, only replaced. So whatever
goes wrong with the cache, even reading an entry that is half written, the worst outcome is a miss.
"""

import os
import re
import sys
import time
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path

from cudascope.model import limits
from cudascope.model.grammars import grammars_folder
from cudascope.model.settings import Settings
from cudascope.sources.read import UnreadableError, read_bytes

#: The packages whose code decides what a unit holds.
FRONT_END = ("frontend", "model", "sources", "targets")
_AFTER_THE_SNAPSHOT = {"cli", "render", "estimate", "__pycache__"}
_LIBRARIES = ("libcst", "msgspec", "tree_sitter", "tree_sitter_cmake", "tree_sitter_cpp",
              "tree_sitter_cuda")  # fmt: skip
#: A key's first digit names its folder. Each is pruned alone, so a small scan lists little.
_SHARDS = 16
#: Pruning removes nothing else, whatever folder the user names.
_ENTRY = re.compile(r"[0-9a-f]{64}(?:\.[0-9a-f]{12})?")
_CHECKSUM_BYTES = 32
_BLOCK_BYTES = 4096
_TOUCH_SECONDS = 3600
_MARKS = {
    "CACHEDIR.TAG": "Signature: 8a477f597d28d172789f06886806bc55\n",
    ".gitignore": "*\n",
}


class Cache:
    """Checksummed entries in a folder. Given no folder, it keeps nothing."""

    def __init__(self, folder: Path | None, size: int = limits.CACHE_BYTES) -> None:
        self._folder = folder / "units" if folder else None
        self._shard_bytes = size // _SHARDS
        self._written: set[str] = set()
        self._salt = _fingerprint() if folder else b""

    @property
    def is_on(self) -> bool:
        return self._folder is not None

    def key(self, data: bytes, language: str) -> str:
        digest = sha256(self._salt + language.encode() + b"\0")
        digest.update(data)
        return digest.hexdigest()

    def snapshot_key(self, subject: str) -> str:
        """The key of a scan's snapshot, which changes with any of the analysis's code."""
        digest = sha256(self._salt + _package_fingerprint() if self._folder else b"")
        digest.update(subject.encode())
        return digest.hexdigest()

    def get(self, key: str) -> memoryview | None:
        if self._folder is None:
            return None
        path = f"{self._folder}/{key[0]}/{key}"
        try:
            stored = memoryview(read_bytes(path, self._shard_bytes))
        except UnreadableError:
            return None
        value = stored[_CHECKSUM_BYTES:]
        if stored[:_CHECKSUM_BYTES] != _checksum(key, value):
            return None
        with suppress(OSError):
            if os.stat(path).st_mtime < time.time() - _TOUCH_SECONDS:
                os.utime(path)
        return value

    def put(self, key: str, value: bytes) -> None:
        if self._folder is None or len(value) + _CHECKSUM_BYTES > self._shard_bytes:
            return
        path = f"{self._folder}/{key[0]}/{key}"
        with suppress(OSError):
            if key[0] not in self._written:
                self._written.add(key[0])
                _create(self._folder / key[0])
            try:
                _write(path, _checksum(key, value), value)
            except FileExistsError:
                temporary = f"{path}.{os.urandom(6).hex()}"
                _write(temporary, _checksum(key, value), value, rename=path)

    def prune(self) -> None:
        """Drops the entries that were used longest ago, where a folder has grown past its share."""
        while self._folder and self._written:
            room = self._shard_bytes
            for _, size, path in sorted(_entries(self._folder / self._written.pop()), reverse=True):
                room -= max(size, _BLOCK_BYTES)
                if room < 0:
                    with suppress(OSError):
                        Path(path).unlink()


def cache_folder(settings: Settings, scanned: Path) -> Path | None:
    if not settings.cache:
        return None
    if chosen := settings.cache_dir or os.environ.get("CUDASCOPE_CACHE_DIR"):
        return Path(chosen)
    from platformdirs import user_cache_path

    folder = user_cache_path("cudascope", appauthor=False)
    # A container may have no home, or have it in the checkout.
    is_usable = folder.is_absolute() and not Path(os.path.realpath(folder)).is_relative_to(scanned)
    return folder if is_usable else None


def _checksum(key: str, value: bytes | memoryview) -> bytes:
    digest = sha256(key.encode())
    digest.update(value)
    return digest.digest()


def _write(path: str, *parts: bytes, rename: str = "") -> None:
    with open(path, "xb") as file:
        try:
            file.writelines(parts)
            file.close()
            if rename:
                os.replace(path, rename)
        except BaseException:
            with suppress(OSError):
                os.unlink(path)
            raise


def _create(shard: Path) -> None:
    # Units hold source code, so only their owner may read them.
    shard.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    shard.mkdir(exist_ok=True)
    for name, text in _MARKS.items():
        with suppress(FileExistsError), (shard.parent / name).open("x", encoding="ascii") as file:
            file.write(text)


def _entries(shard: Path) -> list[tuple[float, int, str]]:
    found = []
    with suppress(OSError), os.scandir(shard) as entries:
        for entry in entries:
            if _ENTRY.fullmatch(entry.name):
                with suppress(OSError):
                    status = entry.stat(follow_symlinks=False)
                    found.append((status.st_mtime, status.st_size, entry.path))
    return found


@cache
def _fingerprint() -> bytes:
    """Everything but a file's content and language that its unit depends on."""
    package = Path(__file__).resolve().parents[1]
    files = [file for name in FRONT_END for file in sorted((package / name).rglob("*.py"))]
    # HIP's names are mapped to CUDA's through the catalog.
    files += sorted((package / "targets" / "data" / "catalog").glob("*.toml"))
    files += sorted(file for file in grammars_folder().rglob("*") if file.is_file())
    versions = [sys.version_info[:3], sys.byteorder, *map(_version, _LIBRARIES)]
    digest = sha256(repr(versions).encode())
    for file in files:
        digest.update(sha256(file.read_bytes()).digest())
    return digest.digest()


@cache
def _package_fingerprint() -> bytes:
    digest = sha256()
    for folder, folders, names in os.walk(Path(__file__).resolve().parents[1]):
        folders[:] = sorted(set(folders) - _AFTER_THE_SNAPSHOT)
        for name in sorted(name for name in names if name.endswith((".py", ".toml"))):
            digest.update(sha256(Path(folder, name).read_bytes()).digest())
    return digest.digest()


def _version(library: str) -> str:
    """A library's version, from a folder's name if possible: importlib.metadata is slow."""
    spec = find_spec(library)
    if spec is None or spec.origin is None:
        return ""
    beside = list(Path(spec.origin).parents[1].glob(f"{library}-*.dist-info"))
    if len(beside) == 1:
        return beside[0].name
    from importlib.metadata import distributions

    return " ".join(found.version for found in distributions(name=library))
