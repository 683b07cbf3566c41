"""The parts of a model file, by which one is told from other files without loading it."""

from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from dmkb.values.errors import DmkbError

MANIFEST, ESTIMATORS = "model.json", "estimators.skops"


def check_replaceable(path: Path) -> None:
    """A model may take the place of another, but never of a user's data."""
    if not (path.is_file() and path.stat().st_size):
        return
    with suppress(BadZipFile, OSError), ZipFile(path) as archive:
        if {MANIFEST, ESTIMATORS} <= {*archive.namelist()}:
            return
    raise DmkbError(f"The model would replace {path}, which is no model. Name another file.")
