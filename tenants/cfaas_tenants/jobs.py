"""Background jobs. A worker holds one under a lease, so a dead worker's job is taken up again."""

import time
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Update, case, delete, func, insert, select, update

from cfaas_tenants.audit import Audit
from cfaas_tenants.database import Database, Query, select_as
from cfaas_tenants.errors import Missing, Stale
from cfaas_tenants.ids import new_id
from cfaas_tenants.schema import erasures, jobs

MAX_ATTEMPTS = 3
KEPT_JOBS = 200
"""For each context. Older ones are forgotten."""
_RUNNING = jobs.c.state == "running"
_FIT = jobs.c.kind == "fit"
"""Only fits wait in the queue. Any other job lives and dies with the worker that began it."""


@dataclass(frozen=True, slots=True)
class Job:
    id: str
    tenant_id: str
    context_id: str
    kind: str
    state: str
    progress: float
    stage: str | None
    error: str | None
    error_code: str | None
    traceparent: str | None
    created_at: float
    finished_at: float | None
    translations: dict[str, str] | None
    """The error in each language."""
    answer_id: str | None
    """What a job that is no fit recorded."""


@dataclass(frozen=True, slots=True)
class Lease:
    """The right to run a job. Once it is lost, every write under it is `Stale`."""

    job: Job
    token: str


class Jobs:
    """One tenant's jobs."""

    def __init__(self, database: Database, audit: Audit, tenant_id: str) -> None:
        self._database, self._audit, self._tenant_id = database, audit, tenant_id

    @property
    def _own(self) -> Query:
        return select_as(Job, jobs).where(jobs.c.tenant_id == self._tenant_id)

    def get(self, job_id: str) -> Job:
        for job in self._database.rows(Job, self._own.where(jobs.c.id == job_id)):
            return job
        raise Missing("There is no job '{job_id}'.", {"job_id": job_id})

    def cancel(self, job: Job, code: str, error: str) -> None:
        """End it as failed, unless it has ended. Its worker's next write is `Stale`."""
        unfinished = update(jobs).filter_by(tenant_id=self._tenant_id, id=job.id, finished_at=None)
        with self._database.write_for(self._tenant_id) as connection:
            if connection.execute(unfinished.values(_failure(code, error))).rowcount:
                self._audit.record(connection, "job.cancelled", job.context_id, {"job": job.id})

    def latest(self, context_id: str) -> Job | None:
        query = self._own.where(jobs.c.context_id == context_id, _FIT).order_by(jobs.c.id.desc())
        return next(iter(self._database.rows(Job, query.limit(1))), None)


class JobQueue:
    """Every tenant's jobs, as workers see them. A tenant runs one job at a time."""

    def __init__(self, database: Database, lease_seconds: float = 20) -> None:
        self._database, self.lease_seconds = database, lease_seconds

    def claim(self, max_running: int) -> Lease | None:
        """Take the job whose turn it is, if fewer than `max_running` are under way."""
        self._recover()
        for job in self._database.rows(Job, _next_job(max_running)):
            lease = Lease(job, new_id("run"))
            with self._database.write_for(job.tenant_id) as connection:
                if (
                    first := connection.execute(_next_job(max_running)).first()
                ) and first.id == job.id:
                    connection.execute(
                        update(jobs)
                        .filter_by(id=job.id)
                        .values(state="running", lease=lease.token, attempts=jobs.c.attempts + 1)
                        .values(leased_until=time.time() + self.lease_seconds)
                    )
                    return lease
        return None

    def begin(self, tenant_id: str, context_id: str, kind: str, traceparent: str | None) -> Lease:
        """A job that the caller runs at once."""
        job_id, token, now = new_id("job"), new_id("run"), time.time()
        own = {"tenant_id": tenant_id, "context_id": context_id, "traceparent": traceparent}
        held = {"state": "running", "lease": token, "leased_until": now + self.lease_seconds}
        fresh = {"id": job_id, "kind": kind, "progress": 0, "attempts": 1, "created_at": now}
        with self._database.write_for(tenant_id) as connection:
            connection.execute(insert(jobs).values(own | held | fresh))
            _forget_old(connection, context_id, ~_FIT)
        (job,) = self._database.rows(Job, select_as(Job, jobs).where(jobs.c.id == job_id))
        return Lease(job, token)

    def conclude(self, lease: Lease, answer_id: str) -> None:
        with self._database.write() as connection:
            _apply(connection, _held(lease).values(answer_id=answer_id))
            finish(connection, lease)

    def unfinished(self) -> dict[str, int]:
        """How many jobs are queued, and how many running."""
        counts = {"queued": 0, "running": 0}
        query = select(jobs.c.state, func.count()).where(jobs.c.state.in_(list(counts)))
        with self._database.read() as connection:
            return counts | {row[0]: row[1] for row in connection.execute(query.group_by("state"))}

    def renew(self, lease: Lease) -> None:
        self._write(lease, leased_until=time.time() + self.lease_seconds)

    def report(self, lease: Lease, progress: float, stage: str) -> None:
        self._write(lease, progress=progress, stage=stage)

    def fail(
        self, lease: Lease, code: str, error: str, translations: dict[str, str] | None = None
    ) -> None:
        self._write(lease, **_failure(code, error, translations))

    def skip(self, lease: Lease) -> None:
        """End a job that has nothing to fit."""
        with self._database.write() as connection:
            finish(connection, lease)

    def release(self, lease: Lease) -> None:
        """Hand the job back on an orderly stop, which does not count as an attempt."""
        self._write(lease, **_REQUEUED, attempts=jobs.c.attempts - 1)

    def abandon(self, lease: Lease) -> None:
        """Give up the lease after a crash, so that the job is tried again or fails."""
        self._write(lease, leased_until=0)

    def _write(self, lease: Lease, /, **values: Any) -> None:
        with self._database.write(flush=False) as connection:
            _apply(connection, _held(lease).values(values))

    def _recover(self) -> None:
        lapsed = _RUNNING & (jobs.c.leased_until < time.time())
        if not self._database.rows(Job, select_as(Job, jobs).where(lapsed).limit(1)):
            return
        failure = _failure(
            "interrupted",
            f"The job's worker died {MAX_ATTEMPTS} times, most likely for lack of memory."
            " Upload a smaller table, or give the server more memory and upload it again.",
        )
        with self._database.write() as connection:
            connection.execute(update(jobs).where(lapsed, ~_FIT).values(_interrupted()))
            hopeless = lapsed & (jobs.c.attempts >= MAX_ATTEMPTS)
            connection.execute(update(jobs).where(hopeless).values(failure))
            connection.execute(update(jobs).where(lapsed).values(_REQUEUED))


_REQUEUED: dict[str, Any] = {"state": "queued", "lease": None, "progress": 0, "stage": None}


def enqueue(
    connection: Connection, tenant_id: str, context_id: str, traceparent: str | None
) -> str:
    """Queue a fit. One that has not started will read the latest revision, so it is shared."""
    waiting = {"tenant_id": tenant_id, "context_id": context_id, "kind": "fit", "state": "queued"}
    job_id: str | None = connection.scalar(select(jobs.c.id).filter_by(**waiting).limit(1))
    if job_id is None:
        job_id = new_id("job")
        fresh = {"progress": 0, "attempts": 0, "created_at": time.time()}
        connection.execute(
            insert(jobs).values(id=job_id, traceparent=traceparent, **waiting, **fresh)
        )
        _forget_old(connection, context_id, _FIT)
    return job_id


def _forget_old(connection: Connection, context_id: str, kind: ColumnElement[bool]) -> None:
    ids = select(jobs.c.id).filter_by(context_id=context_id).where(kind).order_by(jobs.c.id.desc())
    old = jobs.c.id <= ids.offset(KEPT_JOBS).limit(1).scalar_subquery()
    ended = delete(jobs).filter_by(context_id=context_id).where(jobs.c.finished_at.is_not(None))
    connection.execute(ended.where(kind, old))


def _interrupted() -> dict[str, Any]:
    return _failure("interrupted", "The job was cut short. Send the request again.")


def restart(connection: Connection, context_id: str) -> None:
    """Take a context's running job from its worker, and drop errors, which may quote its rows."""
    own = update(jobs).filter_by(context_id=context_id)
    connection.execute(own.where(_RUNNING, ~_FIT).values(_interrupted()))
    connection.execute(own.where(_RUNNING).values(**_REQUEUED, attempts=0))
    connection.execute(
        own.where(jobs.c.error.is_not(None)).values(error="This was erased.", translations=None)
    )


def finish(connection: Connection, lease: Lease) -> None:
    done = {"state": "done", "progress": 1, "stage": None, "finished_at": time.time()}
    _apply(connection, _held(lease).values(done))


def _next_job(max_running: int) -> Query:
    """That of the tenant whose last job ended longest ago.

    No model answers after an erasure, so its job goes first, and has a place of its own.
    """
    others = jobs.alias("others")
    busy = select(others.c.tenant_id).where(others.c.state == "running", others.c.kind == "fit")
    running = busy.with_only_columns(func.count(others.c.id)).scalar_subquery()
    rebuilds = (
        select(erasures.c.id)
        .filter_by(tenant_id=jobs.c.tenant_id, job_id=jobs.c.id, scope="rows")
        .exists()
    )
    served = select(func.max(others.c.finished_at)).where(others.c.tenant_id == jobs.c.tenant_id)
    return (
        select_as(Job, jobs)
        .where(jobs.c.state == "queued", jobs.c.tenant_id.not_in(busy))
        .where(running < max_running + case((rebuilds, 1), else_=0))
        .order_by(rebuilds.desc(), func.coalesce(served.scalar_subquery(), 0), jobs.c.id)
        .limit(1)
    )


def _held(lease: Lease) -> Update:
    return update(jobs).where(_RUNNING).filter_by(id=lease.job.id, lease=lease.token)


def _apply(connection: Connection, change: Update) -> None:
    if not connection.execute(change).rowcount:
        raise Stale


def _failure(code: str, error: str, translations: dict[str, str] | None = None) -> dict[str, Any]:
    # PostgreSQL's text cannot hold a NUL.
    texts = {"error": error.replace("\0", ""), "translations": translations}
    return {"state": "failed", "error_code": code, "finished_at": time.time()} | texts
