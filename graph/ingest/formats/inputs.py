"""Turn paths into the files inside them: folders, archives, compression and standard input."""

import bz2
import gzip
import hashlib
import io
import lzma
import os
import re
import shutil
import sys
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from compression import zstd
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from graph.core.errors import NotFound, Problem, TooLarge

# Real collections shrink up to 30 times. Below FREE_BYTES, any ratio passes.
MAX_RATIO = 200
FREE_BYTES = 32 << 20
MAX_LAYERS = 4

_CODECS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": zstd.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
_DAMAGE = (
    EOFError,
    OSError,
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    zipfile.BadZipFile,
    tarfile.TarError,
)


class Damaged(Problem):
    """The bytes end or turn to nonsense part of the way through."""


class DoubtfulFile(Problem):
    """The file may be faulty data or no data at all. In a folder it is skipped with this reason."""


@dataclass
class Input:
    """One file, on disk or in an archive. `stored` opens its `size` raw bytes."""

    path: str
    stored: Callable[[], IO[bytes]]
    size: int
    max_bytes: int
    # Finds a file of the same folder by name.
    beside: Callable[[str], Input | None] = lambda name: None
    # Whether the user named this very file, rather than a folder or archive that holds it.
    named: bool = True
    on_disk: Path | None = None
    # How many stored bytes the latest reader has taken.
    position: int = 0

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    @cached_property
    def head(self) -> bytes:
        """The first unpacked bytes."""
        with self.open() as stream:
            head = stream.read(512)
            # A bomb shows in its first stored bytes, and is refused before any of it is parsed.
            with suppress(Damaged):
                while self.position * MAX_RATIO < 2 * FREE_BYTES and stream.read1(1 << 20):
                    pass
        return head

    @cached_property
    def sha256(self) -> str:
        with _damage_explained(), self.stored() as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]

    @contextmanager
    def open(self) -> Iterator[io.BufferedReader]:
        """The unpacked bytes."""
        with ExitStack() as stack:
            with _damage_explained():
                stream = stored = stack.enter_context(self.stored())
                for _ in range(MAX_LAYERS):
                    if not (codec := _codec(stream.peek(16))):  # type: ignore[attr-defined]
                        break
                    stream = stack.enter_context(codec(stream))
            yield io.BufferedReader(_LimitedReader(self, stored, stream))

    @contextmanager
    def local(self) -> Iterator[Path]:
        """The unpacked bytes as a file, for formats that are not read from front to back."""
        with self.stored() as stream:
            plain = not _codec(stream.read(16))
        if self.on_disk and plain:
            yield self.on_disk
        else:
            with self.open() as stream, spooled(stream) as path:
                yield path

    @cached_property
    def is_workbook(self) -> bool:
        if not self.head.startswith(b"PK"):
            return self.head.startswith(b"\xd0\xcf\x11\xe0")
        with self.local() as path, _damage_explained(), zipfile.ZipFile(path) as archive:
            _require_within_limit(self, sum(member.file_size for member in archive.infolist()))
            return not {"xl/workbook.xml", "content.xml"}.isdisjoint(archive.namelist())


class _LimitedReader(io.RawIOBase):
    """Reads unpacked bytes, and stops a decompression bomb as soon as it shows."""

    def __init__(self, source: Input, stored: IO[bytes], unpacked: Any) -> None:
        self.source, self.stored, self.unpacked, self.count = source, stored, unpacked, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _damage_explained():
            data = self.unpacked.read1(len(buffer))
        buffer[: len(data)] = data
        self.count += len(data)
        self.source.position = self.stored.tell()
        if self.count > min(self.source.max_bytes, _max_unpacked(self.source.position)):
            raise _bomb()
        return len(data)


def require(path: str | Path) -> None:
    if str(path) != "-" and not Path(path).exists():
        raise NotFound(f"There is no file or folder {_printable(path)!r}; check the path.")


def find(path: str | Path) -> Generator[Input]:
    """The file at `path`, or those below it in the order of their names. `-` is standard input."""
    require(path)
    if str(path) == "-":
        with spooled(sys.stdin.buffer) as copy:
            yield upload(copy, "stdin")
    elif Path(path).is_dir():
        for folder, folders, names in os.walk(path, onerror=_raise):
            folders[:] = sorted(name for name in folders if not _is_hidden(name))
            for name in sorted(names):
                if not _is_hidden(name) and (source := _file(Path(folder), name)):
                    yield replace(source, named=False)
    elif source := _file(Path(path).parent, Path(path).name):
        yield source
    else:  # A pipe can be read only once.
        with Path(path).open("rb") as pipe, spooled(pipe) as copy:
            yield upload(copy, "pipe")


def upload(path: Path, name: str) -> Input:
    """A temporary file as an input, under the name that its sender gave it."""
    size = path.stat().st_size
    return Input(name, lambda: path.open("rb"), size, _max_unpacked(size), on_disk=path)


def is_archive(source: Input) -> bool:
    if source.head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return not source.is_workbook
    return source.head[257:262] == b"ustar" and b"\0" in source.head[:257]


def members(source: Input) -> Iterator[Input]:
    """The files of a zip or tar archive, in the order of their names."""
    with source.local() as path, ExitStack() as stack:
        with _damage_explained():
            entries = _entries(path, stack)
        total = sum(size for size, _ in entries.values())
        _require_within_limit(source, total)

        def member(folder: PurePosixPath, name: str) -> Input | None:
            if folder / name not in entries:
                return None
            size, stored = entries[folder / name]
            max_bytes = source.max_bytes * size // max(total, 1)
            beside = partial(member, folder)
            return Input(
                f"{source.path}/{folder / name}", stored, size, max_bytes, beside, named=False
            )

        for entry in sorted(entries):
            if not any(map(_is_hidden, entry.parts)) and (file := member(entry.parent, entry.name)):
                yield file


@contextmanager
def spooled(stream: IO[bytes]) -> Iterator[Path]:
    """Copy a stream to a temporary file, and yield its path."""
    with tempfile.NamedTemporaryFile(prefix="flockgraph-") as copy:
        shutil.copyfileobj(stream, copy)
        copy.flush()
        yield Path(copy.name)


def _entries(path: Path, stack: ExitStack) -> dict[PurePosixPath, tuple[int, Callable[[], Any]]]:
    """The size of each file in a zip or tar archive, and a function that opens it."""
    with path.open("rb") as stream:
        is_zip = stream.read(4) in (b"PK\x03\x04", b"PK\x05\x06")
    if not is_zip:
        tar = stack.enter_context(tarfile.TarFile(path, errors="replace"))
        files = (m for m in tar if m.isfile() and not m.issparse())
        return {PurePosixPath(m.name): (m.size, partial(tar.extractfile, m)) for m in files}
    archive = stack.enter_context(zipfile.ZipFile(path))

    def unzip(member: zipfile.ZipInfo) -> IO[bytes]:
        try:
            return archive.open(member)
        except RuntimeError as error:  # Also the base of NotImplementedError.
            raise Problem("It has a password or a rare compression; unzip it first.") from error

    return {
        PurePosixPath(m.filename.replace("\\", "/")): (m.file_size, partial(unzip, m))
        for m in archive.infolist()
        if not m.is_dir()
    }


def _file(folder: Path, name: str) -> Input | None:
    path = folder / name
    if not path.is_file():
        return None
    return replace(upload(path, _printable(path)), beside=partial(_file, folder))


def _printable(path: str | Path) -> str:
    return os.fsencode(path).decode(errors="replace")


def _is_hidden(name: str) -> bool:
    """Whether it is a dot file, or one that macOS, Windows or an open workbook leaves."""
    return (name.startswith((".", "~$")) and name != "..") or name in ("__MACOSX", "Thumbs.db")


def _codec(head: bytes) -> Callable[[IO[bytes]], Any] | None:
    return next((codec for magic, codec in _CODECS.items() if re.match(magic, head)), None)


def _max_unpacked(size: int) -> int:
    return max(FREE_BYTES, size * MAX_RATIO)


def _require_within_limit(source: Input, size: int) -> None:
    if size > source.max_bytes:
        raise _bomb()


def _bomb() -> TooLarge:
    return TooLarge(
        f"It unpacks to over {MAX_RATIO} times its size, as a decompression bomb does; "
        "if it is real data, unpack it first."
    )


@contextmanager
def _damage_explained() -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        raise Problem("You may not read it; check its permissions.") from error
    except _DAMAGE as error:
        raise Damaged("The file is damaged or cut off; fetch it again.") from error


def _raise(error: OSError) -> None:
    raise error
