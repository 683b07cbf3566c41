"""Imports: uploading a table of results, and removing one."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Form, Response, UploadFile
from pydantic import BaseModel

from dmkb.values.errors import DmkbError
from dmkb.values.json_values import json_value
from dmkb.values.options import spelling_options
from dmkb.values.spaces import users_space
from dmkb.web.pages.fields import LABELS, Column, FieldNames, Lines, filled
from dmkb.web.pages.rendering import Visit, Visiting
from dmkb.web.server.access import require_token
from dmkb.web.server.jobs import JobStateError
from dmkb.web.server.uploads import Upload

router = APIRouter(prefix="/imports")
_writing = [Depends(require_token)]

_LABELS = LABELS | {
    "name": "Name for the import",
    "replaces": "Replace the import of this name",
    "metric": "Metrics to read",
    "lower_is_better": "Which scores are better",
    "protocol": "Rank with all results under this protocol",
    "match_names": "Known names mean the store's own",
    "dataset": "The one dataset, if no column names it",
    "estimator": "The estimator that was searched",
    "dataset_column": "Column of datasets",
    "workflow_column": "Column of workflows",
    "score_column": "Column of scores",
    "fold_column": "Columns of folds",
    "parameter_column": "Columns of parameters",
    "workflows": "Table of the workflows' steps",
    "datasets": "Table of the datasets' characteristics",
}
_FILES = ("file", "workflows", "datasets")


class _Table(BaseModel):
    file: UploadFile | None = None
    workflows: UploadFile | None = None
    datasets: UploadFile | None = None
    name: str = ""
    replaces: bool = False
    metric: Lines = []
    lower_is_better: Literal["", "lower", "higher"] = ""
    protocol: str = ""
    match_names: bool = False
    dataset: str = ""
    estimator: str = ""
    dataset_column: Column = None
    workflow_column: Column = None
    score_column: Column = None
    fold_column: Lines = []
    parameter_column: Lines = []
    sheet: str = ""
    header_line: int | None = None
    separator: str = ""
    decimal: str = ""
    encoding: str = ""

    def options(self) -> dict[str, Any]:
        given = self.model_dump(exclude={*_FILES, "replaces", "lower_is_better"})
        given = filled(given | {key: Upload.of(getattr(self, key)) for key in _FILES[1:]})
        if self.lower_is_better:
            given["lower_is_better"] = self.lower_is_better == "lower"
        return given


class _FieldNames(FieldNames):
    def __call__(self, name: str, value: object) -> str:
        if name == "lower_is_better" and value is not None:
            value = "lower" if value else "higher"
        return super().__call__(name, value)


@router.get("")
def imports(visit: Visiting) -> Response:
    return _page(visit)


@router.post("", dependencies=_writing)
def add(visit: Visiting, table: Annotated[_Table, Form()]) -> Response:
    if (upload := Upload.of(table.file)) is None:
        raise DmkbError("Choose a table of results first.")
    with spelling_options(_FieldNames(_LABELS)):
        report = visit.bench.service.load_results(
            upload, replaces=table.replaces, **table.options()
        )
    return _page(visit, report)


@router.post("/remove", dependencies=_writing)
def remove(visit: Visiting, name: Annotated[str, Form()]) -> Response:
    if any(job.is_active for job in visit.bench.jobs()):
        raise JobStateError("A job is at work on the store. Let it end, or cancel it.")
    visit.bench.service.remove(name, "import")
    return visit.go_to("/imports")


def _page(visit: Visit, report: object = None) -> Response:
    bench = visit.bench
    stored = json_value(bench.experiments_cache.current("imports", bench.graph.imports))
    homes = {it["name"]: bench.sources.of_import(it["name"]) for it in stored}
    return visit.page(
        "imports", labels=_LABELS, imports=stored, homes=homes, space_of=users_space, report=report
    )
