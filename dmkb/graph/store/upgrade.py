"""Fills a new store, and lets an old one take up what a later release ships."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from pyoxigraph import Quad

from dmkb.graph.store import Change, Store
from dmkb.graph.store.dumps import refuse_newer
from dmkb.graph.terms import describe
from dmkb.graph.vocabulary import KG, STORE_GRAPH
from dmkb.kb import KB
from dmkb.values.errors import StoreError, warn
from dmkb.values.spaces import OUR_SPACES, users_space
from dmkb.values.version import STORE_FORMAT, VERSION

STARTER = KB / "starter"
_FIRST_RELEASE = "0.1.0"


@dataclass(frozen=True)
class Edition:
    """A store's format, and digests of the shipped files that it was made from."""

    format_version: int
    release: str | None
    knowledge: str
    # None in a store that was created without the starter experiments.
    starter: str | None

    def quads(self) -> list[Quad]:
        properties = {
            KG.formatVersion: self.format_version,
            KG.release: self.release,
            KG.knowledgeDigest: self.knowledge,
            KG.starterDigest: self.starter,
        }
        return list(describe(STORE_GRAPH, STORE_GRAPH, properties))


def read_edition(store: Store) -> Edition | None:
    """Return the store's edition, or None if nothing was ever written to it."""
    return next((Edition(*row) for row in store.rows("store/edition")), None)


def bring_up_to_date(store: Store, *, starter: bool = True) -> None:
    """Write, in one change, whatever differs between the store and this release.

    `starter` matters only for a new store: an existing one keeps what was chosen for it.
    """
    found = read_edition(store)
    if found is not None:
        refuse_newer(found.format_version, "The store")
        if store.is_served or _numbers(found.release or "") > _numbers(VERSION):
            return  # What this release ships is not newer than what the store has.
        starter = found.starter is not None
    wanted = Edition(
        STORE_FORMAT,
        VERSION,
        _digest(KB, "**/*.ttl"),
        _digest(STARTER, "*.nq.xz") if starter else None,
    )
    if found == wanted:
        return
    if found is None:
        _fill(store, wanted)
        return
    try:
        _upgrade(store, found, wanted)
    except StoreError as error:  # A full disk, or no right to write, must not stop a reader.
        warn(f"The store keeps the knowledge of dmkb {found.release} for now. {error}")


def _fill(store: Store, edition: Edition) -> None:
    from dmkb.graph.records.knowledge import knowledge_change
    from dmkb.graph.records.starter import first_starter_change

    knowledge = list(knowledge_change(store).add)
    changes = [Change(add=knowledge), Change(add=edition.quads())]
    if edition.starter is not None:
        changes.append(first_starter_change(STARTER, knowledge))
    store.write(*changes)
    # All new stores have the same experiments, so what is read from them can be shipped.
    store.name_state(f"starter {edition.starter}")


def _upgrade(store: Store, found: Edition, wanted: Edition) -> None:
    from dmkb.graph.reasoning.statements import statements_of
    from dmkb.graph.records.imported_steps import relinking_change
    from dmkb.graph.records.imports import renaming_change
    from dmkb.graph.records.knowledge import knowledge_change
    from dmkb.graph.records.starter import starter_change

    if renaming := renaming_change(store):
        store.write(renaming)
    _move_users_spaces(store, found.release)
    changes = [Change.between(found.quads(), wanted.quads())]
    if found.knowledge != wanted.knowledge:
        knowledge = knowledge_change(store)
        changes += [knowledge, relinking_change(store, statements_of(knowledge.add))]
    if found.starter != wanted.starter:
        changes.append(starter_change(store, STARTER))
    store.write(*changes, Change(updates=["store/drop-pairwise-auc"]))


def _move_users_spaces(store: Store, release: str | None) -> None:
    """Rename the user's spaces that are called like those which dmkb has got since a release."""
    from dmkb.graph.records.workflows import read_spaces, space_quads

    spaces = read_spaces(store)
    for name, since in OUR_SPACES.items():
        if name in spaces and _numbers(since) > _numbers(release or _FIRST_RELEASE):
            new = users_space(name)
            while new in spaces:
                new += "-2"
            members = spaces[name]
            store.write(Change.between(space_quads(name, members), space_quads(new, members)))
            warn(f"dmkb now has a space {name!r} of its own, so yours is called {new!r}.")


def _numbers(release: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", release)]


def _digest(folder: Path, pattern: str) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.glob(pattern), key=Path.as_posix):
        # A checkout on Windows may have other line ends, and is the same release.
        digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:20]
