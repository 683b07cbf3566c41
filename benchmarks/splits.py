"""Which tables get a split or lose a column unasked, and how often that is right.

    python benchmarks/splits.py collections DATA
    python benchmarks/splits.py simulations

`collections` reads the tabular and microarray datasets with their manifests' options, and the
large and regression ones with only their target. `simulations` draws tables whose truth is known.
"""

import argparse
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator

from dmkb.loaders.tables.datasets import Reading, ReadOptions, read_data, read_dataset
from dmkb.loaders.tables.manifests import read_manifest
from dmkb.validation.leaks import find_leaks

COLLECTIONS = {
    "tabular": "classification",
    "microarray": "classification",
    "large": "classification",
    "regression": "regression",
}


def decisions(reading: Reading, asked: ReadOptions) -> list[str]:
    options = reading.options
    made = {
        "groups": options.groups,
        "copies": options.copies is not None,
        "time": options.time,
        "identifier": options.ignore != asked.ignore,
    }
    return [kind for kind, is_made in made.items() if is_made]


def count_collection(folder: Path) -> None:
    entries, counts, slowest = read_manifest(folder / "manifest.csv"), Counter[str](), (0.0, "")
    print(f"\n## {folder.name}\n")
    for entry in entries:
        is_curated = folder.name in ("tabular", "microarray")
        asked = entry.options if is_curated else ReadOptions(target=entry.options.target)
        start = time.process_time()
        reading = read_dataset(entry.path, asked)
        slowest = max(slowest, (time.process_time() - start, entry.name))
        found, leaks = decisions(reading, asked), find_leaks(reading.table)
        counts.update(found + ["leak named"] * bool(leaks))
        counts["wrong task"] += reading.task.name != COLLECTIONS[folder.name]
        counts["groups missed"] += bool(entry.options.groups and not reading.options.groups)
        said = [it.split(". If ")[0] for it in reading.notes if "task=" not in it]
        if said := said + [str(it) for it in leaks[:3]]:
            print(f"- {entry.name}: {'; '.join(said)}", flush=True)
    print(f"\nOf {len(entries)}: {dict(counts)}. Slowest: {slowest[1]}, {slowest[0]:.1f} CPU s.")


def independent(random: Generator, rows: int = 400) -> pd.DataFrame:
    frame = pd.DataFrame(random.normal(size=(rows, 5)), columns=[*"abcde"]).round(3)
    return frame.assign(y=frame["a"] + frame["b"] + random.normal(size=rows))


def subjects(
    random: Generator, spread: float = 0.3, count: int = 60, each: int = 5
) -> pd.DataFrame:
    """Each subject has its own place among the features, and its own level of the target."""
    who = random.permutation(np.repeat(np.arange(count), each))
    places = random.normal(size=(count, 5))[who] + spread * random.normal(size=(len(who), 5))
    frame = pd.DataFrame(places, columns=[*"abcde"]).round(3)
    level = random.normal(size=count)[who]
    return frame.assign(k=who, y=0.5 * frame["a"] + level + 0.3 * random.normal(size=len(who)))


def coarse(random: Generator) -> pd.DataFrame:
    rows, width = random.choice([200, 1000, 3000]), random.integers(2, 9)
    columns = {
        f"c{at}": random.binomial(random.integers(1, 8), random.uniform(0.1, 0.5), rows)
        for at in range(width)
    }
    return pd.DataFrame(columns).assign(y=columns["c0"] + random.normal(size=rows))


def category(random: Generator) -> pd.DataFrame:
    frame, count = independent(random, 600), random.choice([8, 25, 50])
    town = random.integers(0, count, len(frame))
    names = np.array(["".join(random.choice([*"abcdefgh"], 6)) for _ in range(count)])
    frame["a"] += 0.5 * random.normal(size=count)[town]
    return frame.assign(town=names[town], y=frame["y"] + random.normal(size=count)[town])


def measurements(random: Generator) -> pd.DataFrame:
    frame = independent(random)
    age, visits = random.integers(18, 80, len(frame)), random.integers(0, 40, len(frame))
    frame = frame.assign(age=age, visits=visits, pay=(age * 900 + 9000 * frame["c"]).round())
    return frame.assign(y=frame["y"] + age / 15 + visits / 10).sort_values("age")


def dated(random: Generator, drift: float) -> pd.DataFrame:
    frame = independent(random)
    day = random.integers(0, 700, len(frame))
    slope = 1 - drift * day / 700
    y = slope * frame["a"] + 0.5 * frame["b"] + 0.5 * random.normal(size=len(frame))
    return frame.assign(when=pd.Timestamp("2020") + pd.to_timedelta(day, "D"), y=y)


def copied(frame: pd.DataFrame, random: Generator, share: float) -> pd.DataFrame:
    rows = pd.concat([frame, frame.sample(frac=share, random_state=random)])
    return rows.sample(frac=1, random_state=random)


def named_by_two(random: Generator) -> pd.DataFrame:
    frame = subjects(random, count=64)
    who = frame.pop("k")
    return frame.assign(u=who // 8, v=who % 8)


def recoded(frame: pd.DataFrame, codes: object) -> pd.DataFrame:
    return frame.assign(k=np.asarray(codes)[frame["k"]])


# What each kind of table should get, and how it is drawn.
SIMULATIONS: dict[str, tuple[str, Callable[[Generator], pd.DataFrame]]] = {
    "independent rows": ("", independent),
    "a coarse table": ("", coarse),
    "a category with an effect": ("", category),
    "whole measurements, sorted by one": ("", measurements),
    "unsorted dates, no drift": ("", lambda it: dated(it, 0)),
    "unsorted dates, an effect that fades": ("time", lambda it: dated(it, 1)),
    "unsorted dates, an effect that turns": ("time", lambda it: dated(it, 2)),
    "a tenth of the rows copied": ("copies", lambda it: copied(independent(it), it, 0.1)),
    "copies in a rounded table": ("copies", lambda it: copied(independent(it).round(1), it, 0.5)),
    "numbered subjects": ("groups", subjects),
    "subjects that differ little": ("groups", lambda it: subjects(it, spread=1)),
    "twelve subjects": ("groups", lambda it: subjects(it, count=12, each=30)),
    "forty subjects of fifty rows": ("groups", lambda it: subjects(it, 0.5, count=40, each=50)),
    "subjects with long numbers": (
        "groups",
        lambda it: recoded(subjects(it), it.integers(10**5, 10**6, 60)),
    ),
    "subjects with names": (
        "groups",
        lambda it: recoded(subjects(it), ["".join(it.choice([*"abcdef"], 9)) for _ in range(60)]),
    ),
    "subjects named by two columns": ("groups", named_by_two),
    "near-copies": ("copies", lambda it: subjects(it, spread=0.05).drop(columns="k")),
    "loose near-copies": ("copies", lambda it: subjects(it, spread=0.15).drop(columns="k")),
}


def simulate(seeds: int) -> None:
    """Half of the tables have a numeric target, and half two classes."""
    print("| Table | Should get | Right | Otherwise |\n|---|---|---|---|")
    for name, (expected, draw) in SIMULATIONS.items():
        got = Counter[str]()
        for seed in range(seeds):
            frame = draw(np.random.default_rng(seed)).reset_index(drop=True)
            if seed % 2:
                frame["y"] = frame["y"] > frame["y"].median()
            got[" and ".join(decisions(read_data(frame, "y"), ReadOptions()))] += 1
        right = got.pop(expected, 0)
        others = ", ".join(f"{kind or 'nothing'} {count}" for kind, count in got.items())
        print(f"| {name} | {expected or 'nothing'} | {right} of {seeds} | {others} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    commands = parser.add_subparsers(dest="command", required=True)
    collections = commands.add_parser("collections")
    collections.add_argument("folder", type=Path)
    collections.add_argument("--only", choices=COLLECTIONS, action="append")
    commands.add_parser("simulations").add_argument("--seeds", type=int, default=40)
    args = parser.parse_args()
    if args.command == "simulations":
        simulate(args.seeds)
    else:
        for name in args.only or COLLECTIONS:
            count_collection(args.folder / name)


if __name__ == "__main__":
    main()
