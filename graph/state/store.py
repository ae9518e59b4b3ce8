"""Files that every host of a study shares: sources, models, tokens, keys and jobs' files."""

import hashlib
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path

from fsspec import url_to_fs
from fsspec.implementations.local import LocalFileSystem
from pydantic_settings import BaseSettings, SettingsConfigDict

from graph.core.clock import now, to_millis
from graph.core.errors import Problem, Unavailable

# The ending of a file that is still being written.
DRAFT = ".part"
CHUNK = 2**23


class StoreSettings(BaseSettings):
    """Read from `FLOCKGRAPH_*`."""

    model_config = SettingsConfigDict(env_prefix="FLOCKGRAPH_", env_ignore_empty=True)

    store: str


class Store:
    """A folder or any fsspec URL. Readers never see half a file."""

    def __init__(self, url: str | None = None) -> None:
        try:
            # Other hosts write here too, so a remembered listing would be wrong.
            self.fs, self.root = url_to_fs(url or StoreSettings().store, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise Problem(
                f"FLOCKGRAPH_STORE cannot be opened ({error}); correct it, or install what its "
                "scheme needs, such as flockgraph[s3]."
            ) from error
        # fsspec's asynchronous backends are the object stores, where a file appears in one step.
        self._has_folders = not self.fs.async_impl
        # Every request reads its token and the active model's id.
        is_local = isinstance(self.fs, LocalFileSystem)
        self._cat: Callable[[str], bytes] = _read_file if is_local else self.fs.cat_file

    def read(self, name: str) -> bytes | None:
        with _explained(), suppress(FileNotFoundError):
            return self._cat(f"{self.root}/{name}")
        return None

    def chunks(self, name: str) -> Iterator[bytes]:
        """A file of any size, in pieces. One that has gone has none."""
        with _explained(), suppress(FileNotFoundError), self.fs.open(f"{self.root}/{name}") as file:
            while chunk := file.read(CHUNK):
                yield chunk

    def write(self, name: str, data: bytes) -> None:
        if self._has_folders:
            return self.write_chunks(name, [data])
        with _explained():
            self.fs.pipe_file(f"{self.root}/{name}", data)

    def write_chunks(self, name: str, chunks: Iterable[bytes]) -> None:
        path = f"{self.root}/{name}"
        with _explained(), self._draft(path, chunks) as draft:
            self.fs.mv(draft, path)

    def create(self, name: str, data: bytes) -> None:
        """Write a file unless it exists. Of two at once, the first stays."""
        path = f"{self.root}/{name}"
        with _explained(), suppress(FileExistsError), self._draft(path, [data]) as draft:
            if isinstance(self.fs, LocalFileSystem):
                self.fs.link(draft, path)
            else:
                self.fs.pipe_file(path, data, mode="create")
            self.fs.rm_file(draft)

    def remove(self, name: str) -> None:
        with _explained(), suppress(FileNotFoundError):
            self.fs.rm_file(f"{self.root}/{name}")

    def remove_folder(self, folder: str) -> None:
        with _explained(), suppress(FileNotFoundError):
            self.fs.rm(f"{self.root}/{folder}", recursive=True)

    def names(self, folder: str = "") -> list[str]:
        """Every file in `folder` and below it, drafts included."""
        return sorted(self.sizes(folder))

    def sizes(self, folder: str) -> dict[str, int]:
        """The bytes of each of `names(folder)`."""
        with _explained():
            files = self.fs.find(f"{self.root}/{folder}", detail=True)
        return {p.removeprefix(self.root).lstrip("/"): file["size"] for p, file in files.items()}

    def age(self, name: str) -> int:
        """The milliseconds since a file was written; 0 if it has gone."""
        with _explained(), suppress(FileNotFoundError):
            return now() - to_millis(self.fs.modified(f"{self.root}/{name}"))
        return 0

    def children(self, folder: str) -> list[str]:
        """The names of the files and folders directly in `folder`."""
        paths = []
        with _explained(), suppress(FileNotFoundError):
            paths = self.fs.ls(f"{self.root}/{folder}", detail=False)
        return [path.rstrip("/").rpartition("/")[2] for path in paths]

    @contextmanager
    def _draft(self, path: str, chunks: Iterable[bytes]) -> Iterator[str]:
        """A whole file beside `path`, which is removed if the block fails."""
        draft, folder = f"{path}.{secrets.token_hex(4)}{DRAFT}", path.rpartition("/")[0]
        if self._has_folders:
            self.fs.makedirs(folder, exist_ok=True)
        if isinstance(self.fs, LocalFileSystem):
            Path(draft).touch(0o600)  # Tokens and keys are among the files.
        try:
            with self.fs.open(draft, "wb") as file:
                for chunk in chunks:
                    file.write(chunk)
            yield draft
        except BaseException:
            with suppress(OSError):
                self.fs.rm_file(draft)
            raise

    def keep(self, data: bytes) -> str:
        """Store a user's file for the workers, as `files/KEY`, and return the key."""
        key = hashlib.sha256(data).hexdigest()
        self.write(f"files/{key}", data)
        return key


def _read_file(path: str) -> bytes:
    with FileIO(path) as file:
        return file.readall()


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each fsspec backend has exceptions of its own.
        # Their own words may hold a path or a signed address, and readers see this message.
        reason = getattr(error, "strerror", None) or type(error).__name__
        raise Unavailable(
            f"The store cannot be used ({reason}); check FLOCKGRAPH_STORE, its login and its room."
        ) from error
