"""A model as one file: a zip of `model.json` and, under `files/`, what the registry stores."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel

from graph.core.errors import Problem, TooLarge, from_disk
from ml.core import registry
from ml.core.candidate import Files
from ml.core.results import Card
from ml.exchange.drift import Distribution

FORMAT = 1
MAX_BYTES, MAX_FILES = 256 << 20, 10_000
_MANIFEST = "model.json"
# Each becomes a path in the store, beside the registry's own two files.
_NAME = re.compile(
    r"files/(?!card\.json|live\.json)((?:[\w-]{1,99}/){0,9}\w[\w.-]{0,99})", re.ASCII
)


class Versions(BaseModel):
    """Those of this file, and of the stored model inside it. They are read before all else."""

    format: int = FORMAT
    model_format: int = registry.FORMAT


class Manifest(Versions):
    card: Card
    # How each input was distributed where the model was trained.
    inputs: dict[str, Distribution]


def write(path: Path, manifest: Manifest, files: Files) -> None:
    _require_size([len(data) for data in files.values()])
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(_MANIFEST, manifest.model_dump_json(indent=1))
        for name, data in files.items():
            archive.writestr(f"files/{name}", data)


def read(path: Path) -> tuple[Manifest, Files]:
    with path.open("rb") as file, damage_explained():
        _require_size([path.stat().st_size])
        with zipfile.ZipFile(file) as archive:
            _require_size([member.file_size for member in archive.infolist()])
            text = archive.read(_MANIFEST)
            versions = Versions.model_validate_json(text)
            if versions.format > FORMAT or versions.model_format > registry.FORMAT:
                raise Problem("The file was exported by a newer flockgraph; upgrade to import it.")
            names = [name for name in archive.namelist() if name != _MANIFEST]
            files = {_NAME.fullmatch(name)[1]: archive.read(name) for name in names}  # type: ignore[index]
            return Manifest.model_validate_json(text), files


@contextmanager
def damage_explained() -> Iterator[None]:
    """Put any fault in the block down to the file, whose parsers each have errors of their own."""
    try:
        yield
    except Exception as error:
        if isinstance(error, Problem) or from_disk(error):
            raise
        raise Problem(
            "The file is damaged or no model; `flockgraph models export` makes one."
        ) from error


def _require_size(sizes: list[int]) -> None:
    if sum(sizes) > MAX_BYTES or len(sizes) > MAX_FILES:
        raise TooLarge(
            f"A model's file may hold {MAX_BYTES >> 20} MB in {MAX_FILES:,} parts, and this one "
            "has more; use a smaller model."
        )
