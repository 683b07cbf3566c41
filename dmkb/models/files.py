"""Model files: a zip archive of plain JSON, and of the members' estimators in skops' format.

Nothing in one is a pickle, and loading makes only objects of known classes.
"""

from __future__ import annotations

import io
import json
import warnings
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, packages_distributions, version
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

import numpy as np
import skops.io

from dmkb.ensembles.calibration import Intervals, Scaling
from dmkb.ensembles.ensemble import Ensemble, Member
from dmkb.ensembles.selection import Blend
from dmkb.experiments.estimators import FittedWorkflow
from dmkb.graph.store.files import replacing
from dmkb.loaders.tables.files import read_member
from dmkb.loaders.tables.reader import Reader
from dmkb.models.archive import ESTIMATORS, MANIFEST, check_replaceable
from dmkb.models.fitted import FittedModel
from dmkb.models.trust import check_types
from dmkb.values.arrays import Floats
from dmkb.values.errors import DmkbError, LimitError, NotFoundError
from dmkb.values.limits import MAX_MODEL_BYTES, MEBIBYTE
from dmkb.values.version import MODEL_FORMAT, VERSION

_ALWAYS_USED = ("scikit-learn", "skops", "numpy", "scipy", "pandas")
_PROBE_ROWS = 16
# Sums in single precision differ this much between machines.
_TOLERANCE = 1e-3
# Compressing more would take a good part of a fit's time.
_COMPRESSED_BYTES = 16 * MEBIBYTE


def write_model(model: FittedModel, path: Path) -> None:
    check_replaceable(path)
    ensemble = model.ensemble
    try:
        estimators = skops.io.dumps([_plain_labels(model.labels), model.estimators])
    except Exception as error:  # A described algorithm may hold anything.
        raise DmkbError(f"The model cannot be saved without a pickle: {error}") from None
    manifest = {
        "format": MODEL_FORMAT,
        "dmkb": VERSION,
        "libraries": _libraries(model),
        "description": model.description,
        "reader": model.reader.to_json(),
        "classes": model.class_names,
        "members": [
            {
                "scaling": it.scaling,
                "form": it.models[0].form,
                "classes": [one.classes for one in it.models],
            }
            for it in ensemble.members
        ],
        "blend": ensemble.blend,
        "intervals": ensemble.intervals,
        "ranges": model.ranges,
        "probe": _probe(model),
    }
    text = json.dumps(
        manifest, default=lambda it: it.tolist() if hasattr(it, "tolist") else vars(it)
    )
    method = ZIP_DEFLATED if len(estimators) <= _COMPRESSED_BYTES else ZIP_STORED
    with replacing(path) as file, ZipFile(file, "w", method, compresslevel=1) as archive:
        archive.writestr(MANIFEST, text)
        archive.writestr(ESTIMATORS, estimators)


def load_model(path: str | Path, allow: Iterable[str] | str = ()) -> FittedModel:
    """Read a model that `dmkb fit` saved. It needs no store.

    Args:
        path: The model's file.
        allow: The packages besides scikit-learn and the boosters whose estimators it may hold.
    """
    manifest, estimators = _parts(Path(path))
    changed = {
        name: saved for name, saved in manifest["libraries"].items() if _version(name) != saved
    }
    try:
        # A library's warning of another version says less than the probe below.
        with warnings.catch_warnings(action="ignore"):
            types = skops.io.get_untrusted_types(data=estimators)
            check_types(types, allow, str(path))
            model = _model(manifest, *skops.io.loads(estimators, trusted=types))
            found, saved = _probe(model), np.array(manifest["probe"])
        if np.allclose(found, saved, rtol=0, atol=_TOLERANCE * (np.abs(saved).max() or 1)):
            return model
        cause = "it no longer gives the predictions that it gave"
    except DmkbError:
        raise
    except Exception as error:  # Another version of a library may raise anything.
        cause = f"{type(error).__name__}: {error}".splitlines()[0].rstrip(".")
    if not changed:
        raise DmkbError(f"{path} is damaged ({cause}).")
    pins = " ".join(f"{name}=={saved}" for name, saved in changed.items())
    raise DmkbError(
        f"{path} was saved with other libraries, and does not work with these ({cause}). "
        f"Install its own with: pip install {pins}"
    )


def _parts(path: Path) -> tuple[dict[str, Any], bytes]:
    if not path.is_file():
        raise NotFoundError(f"There is no file {path}.")
    try:
        with ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_MODEL_BYTES:
                raise LimitError(f"{path} passes the limit of {MAX_MODEL_BYTES:,} bytes.")
            manifest = json.loads(read_member(archive, archive.getinfo(MANIFEST)))
            if manifest["format"] > MODEL_FORMAT:
                raise DmkbError(
                    f"{path} was saved by dmkb {manifest['dmkb']}, in a format that {VERSION} "
                    "does not know. Upgrade dmkb."
                )
            manifest["libraries"] = dict(manifest["libraries"])
            estimators = read_member(archive, archive.getinfo(ESTIMATORS))
        with ZipFile(io.BytesIO(estimators)) as inner:
            if any(part.compress_type != ZIP_STORED for part in inner.infolist()):
                raise BadZipFile  # It would get round the limit.
    except (BadZipFile, KeyError, ValueError, TypeError, EOFError, RuntimeError, zlib.error):
        raise DmkbError(f"{path} is damaged, or is no model that `dmkb fit` saved.") from None
    return manifest, estimators


def _model(manifest: Mapping[str, Any], labels: Any, estimators: list[list[Any]]) -> FittedModel:
    def array(values: Any) -> Any:
        return None if values is None else np.array(values)

    def scaling(it: Any) -> Scaling | None:
        return it and Scaling(it["scale"], array(it["offsets"]), it["of_probabilities"])

    members = []
    for about, own in zip(manifest["members"], estimators, strict=True):
        pairs = zip(own, about["classes"], strict=True)
        models = [FittedWorkflow(it, about["form"], array(classes)) for it, classes in pairs]
        members.append(Member(models, scaling(about["scaling"])))
    blend, ends = manifest["blend"], manifest["intervals"]
    ensemble = Ensemble(
        members,
        Blend(array(blend["weights"]), scaling(blend["scaling"]), array(blend["decision"])),
        ends and Intervals(array(ends["levels"]), array(ends["ends"]), ends["floor"]),
    )
    reader, classes = Reader.from_json(manifest["reader"]), tuple(manifest["classes"])
    return FittedModel(
        ensemble, reader, classes, labels, manifest["description"], array(manifest["ranges"])
    )


def _probe(model: FittedModel) -> Floats:
    """Predict some made-up rows, which shows whether the libraries still compute the same."""
    low, high = model.ranges
    turns = np.outer(np.arange(1, _PROBE_ROWS + 1), np.arange(1, len(low) + 1))
    features = low + (high - low) * (turns * (5**0.5 - 1) / 2 % 1)
    nominal = list(model.reader.counts)
    features[:, nominal] = features[:, nominal].round()
    return model.ensemble.output(model.reader.table_of(features))


def _plain_labels(labels: Any) -> Any:
    """An object of the user's own class is kept as its text."""
    if labels is None or labels.dtype != object:
        return labels
    plain = (it.item() if isinstance(it, np.generic) else it for it in labels)
    return np.array([it if type(it) in (bool, int, float) else str(it) for it in plain], object)


def _libraries(model: FittedModel) -> dict[str, str | None]:
    firsts = (own[0] for own in model.estimators)
    parts = (part for it in firsts for part in (it, *it.get_params(deep=True).values()))
    packages = {type(it).__module__.partition(".")[0] for it in parts if hasattr(it, "fit")}
    names = [*_ALWAYS_USED, *sorted(map(_distribution, packages - {"sklearn", "dmkb"}))]
    return {name: found for name in names if (found := _version(name))}


def _distribution(package: str) -> str:
    """Looking through all that is installed is slow, so the likely names come first."""
    likely = (it for it in (package, f"{package}-cpu") if _version(it))
    return next(likely, None) or packages_distributions().get(package, [package])[0]


def _version(name: str) -> str | None:
    with suppress(PackageNotFoundError, ValueError):
        return version(name)
    return None
