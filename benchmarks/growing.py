"""Grow the starter experiments with `dmkb run --seconds`, and measure what that gains.

    python benchmarks/growing.py grow DATA STORE --seconds 7200
    python benchmarks/growing.py ship DATA STORE
    python benchmarks/growing.py figures DATA STORE

`grow` tells a store where the starter datasets' files are, mines it for open questions, and lets
dmkb choose. Give it again to go on. `ship` adds what ran in regression to kb/starter. `figures`
sets the regret of the store's experiments beside that of the written spaces, on held-out studies.
"""

import argparse
import json
from contextlib import closing
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np
import starter
from recommending import SEEDS, Starter
from threadpoolctl import threadpool_limits

from dmkb import KnowledgeGraph
from dmkb.graph.records.datasets import dataset_change, read_datasets
from dmkb.graph.records.experiments import read_experiments
from dmkb.graph.records.results import read_results
from dmkb.graph.records.workflows import read_workflows
from dmkb.graph.store.opening import open_store
from dmkb.loaders.tables.datasets import read_dataset
from dmkb.mining.recommender.meta_model import MetaModel
from dmkb.mining.recommender.regret import PLACES, mean_regret
from dmkb.mining.resampling import ratio_over_studies, study_folds
from dmkb.planning import data
from dmkb.services.dataset_files import file_location
from dmkb.services.planning.diagnoses import diagnoser
from dmkb.services.registering import dataset_of
from dmkb.services.spaces import load_space
from dmkb.values.selection import Selection
from dmkb.values.task import REGRESSION, TASKS

SPACE = starter.FOLDER.with_name("spaces") / "grown.toml"
SPACE_HEAD = """\
# The plans that `dmkb run --seconds` chose to try on the starter's regression tables.
# `benchmarks/growing.py` writes this file.
"""
HARDEST = (data.MANY_NOMINAL, data.NUMERIC_TARGET, data.NEGATIVE_TARGET, data.NONPOSITIVE_TARGET)


def locate_files(store, entries):
    """Tell the store where some starter datasets' files are, and how they were read."""
    located = {it.name for it in read_datasets(store).values() if it.location}
    for collection, entry in entries:
        if entry.name not in located:
            reading = read_dataset(entry.path, entry.options, infer=collection.infer)
            dataset = dataset_of(entry, reading, file_location(entry.path, reading.options))
            store.write(dataset_change(store, dataset, None))


def grow(args):
    with KnowledgeGraph(args.store) as graph:
        locate_files(graph._store, starter.entries(args.data, ["*"]))
        for task in TASKS:
            graph.mine(task=task)
        print(graph.run(seconds=args.seconds, time_limit=starter.TIME_LIMIT))


def pairs(parameters, is_grid=False):
    """Outside a grid, a list holds alternatives, so a value that is a list goes into another."""
    for key, it in parameters.items():
        if isinstance(it, dict):
            yield f"{key} = {{ {', '.join(pairs(it, key == 'param_grid'))} }}"
        else:
            value = [it] if isinstance(it, list) and not is_grid else "None" if it is None else it
            yield f"{key} = {json.dumps(value)}"


def as_toml(step):
    parts = list(pairs(step.parameters))
    for name, blocks in groupby(step.blocks, key=lambda it: it.name):
        inner = [f"{{ steps = [{', '.join(map(as_toml, it.steps))}] }}" for it in blocks]
        parts.append(f"{name} = {inner[0] if len(inner) == 1 else '[' + ', '.join(inner) + ']'}")
    name = json.dumps(step.operator.rpartition(".")[2])
    return f"{{ operator = {name}, {', '.join(parts)} }}" if parts else name


def write_space(workflows, builder):
    entries = [
        "[[workflows]]\n"
        f"label = {json.dumps(it.label, ensure_ascii=False)}\n"
        f"steps = [{', '.join(map(as_toml, it.body.steps))}]\n"
        for it in sorted(workflows, key=lambda it: it.label)
    ]
    SPACE.write_text("\n".join([SPACE_HEAD, *entries]), "utf-8")
    assert set(load_space(SPACE.stem, builder).workflows) == set(workflows)


def taking_any_table(store, workflows, builder):
    """`recommend` trusts a shipped workflow to run, so one that needs a positive target is none."""
    diagnose = diagnoser(store, workflows, builder.operators)
    state = data.DataState(500, 20, 20, 0, dict.fromkeys(HARDEST, "")).with_any_columns()
    for workflow in workflows:
        found = diagnose(workflow, state)
        if found and found.fails:
            print(f"Left out: {workflow.label}")
        else:
            yield workflow


def ship(args):
    """In classification the growth brought no better advice, so only regression is shipped."""
    files = starter.StarterFiles(starter.FOLDER)
    written = {it.iri for name, own in files.spaces.items() if name != SPACE.stem for it in own}
    with closing(open_store(args.store)) as store:
        results = read_results(store, Selection(REGRESSION.metrics[0].name))
        planned = read_workflows(store, set(results.scores) - written)
        kept = list(taking_any_table(store, list(planned.values()), files.builder))
        write_space(kept, files.builder)
        files, shipped = starter.StarterFiles(starter.FOLDER), written | {it.iri for it in kept}
        for collection, entry in starter.entries(args.data, ["regression"]):
            _, file = files.open(collection, entry)
            for it in read_experiments(store, file.protocol, [file.dataset.iri]):
                if it.workflow in shipped:
                    file.experiments.setdefault(it.workflow, it)
            file.write()
    files.write_shared()


def held_out_regrets(cases, allowed):
    """Learn and choose among the `allowed` cells, and judge against the best of all."""
    seen = replace(
        cases,
        scores=np.where(allowed, cases.scores, np.nan),
        failed=cases.failed & allowed,
        oriented=np.where(allowed, cases.oriented, np.nan),
        seconds=np.where(allowed, cases.seconds, np.nan),
    )
    found = np.empty((len(SEEDS), len(cases.scores)))
    for seed in SEEDS:
        for fold in study_folds(cases.studies, 10, seed):
            model = MetaModel.fit(seen.rows(~fold))
            predictions = model.predict(cases.characteristics[fold], cases.outlines[fold])
            for row, prediction in zip(np.flatnonzero(fold), predictions, strict=True):
                order = prediction.scenarios.order(seen.known[row], max(PLACES))
                found[seed, row] = mean_regret(cases.scores[row], order)
    return found.mean(axis=0)


def figures(args):
    shipped = starter.StarterFiles(starter.FOLDER)
    collections = {it.name: it for it in starter.COLLECTIONS}
    with closing(open_store(args.store)) as store, threadpool_limits(1):
        for task in TASKS.values():
            known = Starter(store, task.metrics[0].name)
            cases = known.cases
            asked = (
                shipped.workflows_for(
                    collections[kind], *it[["rows", "features", "classes"]].item()
                )
                for kind, it in zip(known.kinds, cases.outlines, strict=True)
            )
            written = np.array([[it.iri in own for it in known.workflows] for own in asked])
            added = cases.known & ~written
            print(f"{task.name}: {added.sum()} experiments of {added.any(axis=0).sum()} workflows")
            before, after = (held_out_regrets(cases, it) for it in (written, cases.known))
            for name, among in known.groups().items():
                old, new = before[among], after[among]
                saved = ratio_over_studies(old - new, old, cases.studies[among])
                print(f"  {name:<12}{old.mean():.4f} to {new.mean():.4f}  saved {saved:.1%}")


def main():
    steps = {it.__name__: it for it in (grow, ship, figures)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=steps)
    parser.add_argument("data", type=Path, help="the folder that holds the collections")
    parser.add_argument("store", help="made with the starter experiments if it is not there")
    parser.add_argument("--seconds", type=float, default=7200)
    args = parser.parse_args()
    steps[args.what](args)


if __name__ == "__main__":
    main()
