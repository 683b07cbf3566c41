"""Import a tenth and all of TensorOboe's results, beside a bare load, and then mine them.

    python benchmarks/importing.py DATA/records/tensoroboe [--keep DIR]

Each load is a process of its own. The peer reads the table with pandas and hands Oxigraph's bulk
loader five triples for each result, with no checks, identities, workflows or characteristics.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from pyoxigraph import Literal, NamedNode, Quad, Store

DMKB = (sys.executable, "-m", "dmkb")


def load_bare(table: Path, store: Path) -> None:
    kind, experiment, on, by, under, score = (NamedNode(f"urn:x:{it}") for it in range(6))
    results = pd.read_csv(table, index_col=0).stack().dropna()

    def quads() -> Iterator[Quad]:
        for (dataset, workflow), value in zip(results.index, results, strict=True):
            subject = NamedNode(f"urn:x:{dataset}/{workflow}")
            yield Quad(subject, kind, experiment)
            yield Quad(subject, on, NamedNode(f"urn:x:dataset/{dataset}"))
            yield Quad(subject, by, NamedNode(f"urn:x:workflow/{workflow}"))
            yield Quad(subject, under, experiment)
            yield Quad(subject, score, Literal(value))

    Store(store).bulk_extend(quads())


def measure(*command: object) -> tuple[float, float, float]:
    """Return a command's CPU seconds, wall seconds and peak memory in megabytes."""
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"Failed: {command}")
    return usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss / 1000


def compare(folder: Path, step: int, scratch: Path) -> Path:
    """Load every `step`th dataset both ways, print the figures, and return dmkb's store."""
    table, store = scratch / f"every-{step}.csv", scratch / f"store-{step}"
    results = pd.read_csv(folder / "balanced_error.csv", index_col=0).iloc[::step]
    results.to_csv(table)
    measure(*DMKB, "init", "--empty", "--store", store)
    ours = measure(
        *(*DMKB, "load", "results", table, "--name", "tensoroboe", "--store", store),
        *("--metric", "balanced_error", "--lower-is-better"),
        *("--workflows", folder / "pipelines.csv", "--datasets", folder / "datasets.csv"),
    )
    bare = measure(sys.executable, __file__, table, "--bare", scratch / f"bare-{step}")
    mined = measure(*DMKB, "mine", "--store", store)
    for name, (cpu, wall, megabytes) in (("dmkb", ours), ("bare", bare), ("mine", mined)):
        count = results.count().sum()
        print(f"{name} {count:>9,} results: {cpu:5.1f} CPU s, {wall:5.1f} s, {megabytes:5,.0f} MB")
    print(f"dmkb takes {ours[0] / bare[0]:.1f} times the bare load's CPU time", flush=True)
    return store


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--steps", type=int, nargs="+", default=[10, 1], help="every Nth dataset")
    parser.add_argument("--keep", type=Path, help="move the last store here")
    parser.add_argument("--bare", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.bare:
        load_bare(args.folder, args.bare)
        return
    with tempfile.TemporaryDirectory() as scratch:
        stores = [compare(args.folder, step, Path(scratch)) for step in args.steps]
        if args.keep:
            shutil.move(stores[-1], args.keep)


if __name__ == "__main__":
    main()
