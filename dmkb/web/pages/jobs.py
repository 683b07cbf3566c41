"""Jobs: starting, following, cancelling and resuming them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from fastapi import APIRouter, Depends, Form, Response
from pydantic import BaseModel, Field

from dmkb.loaders.workflows.spaces import shipped_spaces
from dmkb.values.selection import listed
from dmkb.web.pages.fields import filled
from dmkb.web.pages.rendering import Visit, Visiting
from dmkb.web.pages.sources import Scoring
from dmkb.web.pages.workbench import Workbench
from dmkb.web.server.access import require_token
from dmkb.web.server.jobs import Job

router = APIRouter()
_writing = [Depends(require_token)]

_LISTED_JOBS = 50
_SELECTING = ("task", "metric", "protocol", "spaces", "datasets", "leave_out")
# The pages that show a job's progress themselves.
_FOLLOWING = ("/about", "/patterns", "/jobs")


class _JobForm(BaseModel):
    kind: Literal["run", "mine", "evaluate"]
    source: str = ""
    metric: str = ""
    space: str = ""
    # A space as TOML, which takes the place of the one that is named.
    own_space: str = ""
    # For a run without a space.
    seconds: float = Field(300, gt=0, allow_inf_nan=False)
    dataset: str = ""
    percent: float = Field(3, gt=0, lt=100)
    # A mining job, whose experiments and settings are taken in the place of all the above.
    like: str = ""


@dataclass(frozen=True)
class DescribedJob:
    job: Job
    # The names of its datasets, each with an IRI if it is one dataset that the store has.
    datasets: Sequence[tuple[str, str | None]]
    spaces: Sequence[str]
    # What it goes by, once that is known.
    scoring: Scoring | None
    # Whether the mining job or the evaluation that it made has been removed, or is out of date.
    is_stale: bool


def described(bench: Workbench, jobs: Sequence[Job]) -> list[DescribedJob]:
    datasets = bench.datasets() if jobs else []
    known = {name: it for it in datasets for name in (*it.aliases, it.name, it.iri)}
    mined = {it.name: it for it in bench.mining_jobs()} if jobs else {}
    # Checking reads the experiments again, which is no use while they are changing.
    may_check = not any(job.is_active for job in jobs)

    def is_stale(job: Job) -> bool:
        if job.state != "done" or job.kind not in ("mine", "evaluate"):
            return False
        if job.kind == "evaluate":
            return may_check and bool(bench.freshness.of_evaluation(job).stale)
        found = mined.get(job.result["job"]["name"])
        return not found or bool((bench.freshness.of_mining(found) if may_check else found).stale)

    def describe(job: Job) -> DescribedJob:
        given, result = job.arguments, job.result or {}
        names = listed(given.get("dataset") or given.get("datasets"))
        outcome = result.get("job", result)
        source = given.get("protocol") or outcome.get("protocol")
        metric = outcome.get("metric") or given.get("metric")
        return DescribedJob(
            job,
            [(known[it].name, known[it].iri) if it in known else (it, None) for it in names],
            [it for it in listed(given.get("space") or given.get("spaces")) if "=" not in it],
            bench.sources.scoring(source, metric, given.get("protocol"))
            if source and metric
            else None,
            is_stale(job),
        )

    return list(map(describe, jobs[:_LISTED_JOBS]))


def open_jobs(jobs: Sequence[Job]) -> list[Job]:
    """List the jobs that wait or run, or else the latest if it did not get done."""
    return [job for job in jobs if job.is_active] or [it for it in jobs[:1] if it.state != "done"]


@router.get("/jobs")
def jobs(visit: Visiting, dataset: str = "") -> Response:
    bench = visit.bench
    return visit.page(
        "jobs",
        jobs=described(bench, bench.jobs()),
        sources=bench.sources,
        spaces=bench.spaces(),
        shipped_spaces=list(shipped_spaces()),
        datasets=[it for it in bench.datasets() if it.location],
        chosen=dataset,
    )


@router.get("/jobs/list")
def job_list(visit: Visiting, brief: bool = False) -> Response:
    """The part of a page that the script asks for again while a job runs."""
    shown = open_jobs(visit.bench.jobs()) if brief else visit.bench.jobs()
    return visit.page("job_list", jobs=described(visit.bench, shown), brief=brief)


@router.post("/jobs", dependencies=_writing)
def start(visit: Visiting, form: Annotated[_JobForm, Form()]) -> Response:
    visit.bench.service.start(form.kind, **filled(_arguments(visit.bench, form)))
    return _back(visit)


def _arguments(bench: Workbench, form: _JobForm) -> dict[str, Any]:
    if form.kind == "run":
        space = form.own_space if form.own_space.strip() else form.space
        seconds = form.seconds if not space else None
        return {"space": space, "seconds": seconds, "datasets": form.dataset and [form.dataset]}
    if form.like:
        job = bench.mining_job(form.like)
        if form.kind == "mine":
            return {**job.settings, "name": job.name}
        return {key: job.settings.get(key) for key in _SELECTING}
    # An import's name means its own results, as on the heat map.
    imported = [it.name for it in bench.sources.of_space(form.space)] if form.space else []
    source = imported[0] if imported and form.source not in imported else form.source
    return {
        **bench.sources.keywords(source, form.metric),
        "spaces": form.space and [form.space],
        "support": form.percent / 100 if form.kind == "mine" else None,
    }


@router.post("/jobs/{job_id}/{verb}", dependencies=_writing)
def steer(visit: Visiting, job_id: int, verb: Literal["cancel", "resume"]) -> Response:
    jobs = visit.bench.service.jobs
    (jobs.cancel if verb == "cancel" else jobs.resume)(job_id)
    return _back(visit)


def _back(visit: Visit) -> Response:
    """Return to the page with the form, which shows the job's progress."""
    came_from = urlsplit(visit.request.headers.get("referer", ""))
    if came_from.path not in _FOLLOWING:
        return visit.go_to("/jobs")
    return visit.go_to(f"{came_from.path}?{came_from.query}".rstrip("?"))
