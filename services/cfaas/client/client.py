"""The everyday operations. `request` reaches any other route."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Unpack, overload

from cfaas.client.accounts import Accounts
from cfaas.client.backtests import Backtest
from cfaas.client.connection import PARQUET, Form, as_json, context_path
from cfaas.client.explanations import Explanation
from cfaas.client.exports import save_export
from cfaas.client.inputs import Fields, File, Moment, Table, planned, table_bytes
from cfaas.client.progress import fit_progress
from cfaas.client.questions import result_of
from cfaas.client.results import Answer, Contributions, Exploration, Optimization, Sweep
from cfaas.client.scenarios import ScenarioMethods
from cfaas.client.streams import StreamMethods
from cfaas.client.targeting import Effects, Policy
from cfaas.errors import JobFailed
from cfaas.schemas.accounts import Quotation, Usage
from cfaas.schemas.anchors import AnchorInfo, ChangedAnchor
from cfaas.schemas.contexts import ContextInfo, JobInfo, Part
from cfaas.schemas.exports import Manifest
from cfaas.schemas.report import Accepted

Goal = Literal["max", "min"] | Mapping[str, float]

POLL_SECONDS = 0.2


def _question(context: str, query: str | None, fields: Mapping[str, Any]) -> dict[str, Any]:
    question = {"query": query, **fields, "business_context": context}
    return question | ({"assume": planned(fields["assume"])} if "assume" in fields else {})


def _listed(names: str | Sequence[str] | None) -> Sequence[str] | None:
    return [names] if isinstance(names, str) else names


class Client(Accounts, ScenarioMethods, StreamMethods):
    """One key's view of a server. A method that starts a fit waits for it, unless `wait=False`."""

    def draft_spec(
        self, table: Table, *, outcome: str | None = None, read: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        """A guess at each column's role, to be checked before `load`. Nothing is stored.

        `outcome` and a spec's `read` settings are hints. The reply's `draft` gives the reasons.
        """
        hints = {**(read or {}), "outcome": outcome}
        return dict(self.request("POST", "/v1/specs", table_bytes(table), **hints))

    def check_spec(self, spec: Mapping[str, Any]) -> list[dict[str, str]]:
        """Each `pointer` and `detail` for which it would be refused. Nothing is stored."""
        return list(self.request("POST", "/v1/specs/checks", dict(spec))["errors"])

    def load(
        self,
        context: str,
        table: Table,
        spec: Mapping[str, Any] | File | None = None,
        *,
        accept_drift: bool = False,
        wait: bool = True,
    ) -> Accepted:
        """Replace the context's table. A `spec`, or its file, creates the context or changes it.

        If either is refused, nothing changes.
        """
        data = table_bytes(table)
        body: bytes | Form = data
        if spec is not None:
            text = as_json(spec) if isinstance(spec, Mapping) else Path(spec).read_bytes()
            body = Form({"spec": text, "table": data})
        path = context_path(context, "data")
        return Accepted(**self._write("PUT", path, body, wait, accept_drift=accept_drift or None))

    def add_rows(
        self, context: str, table: Table, *, accept_drift: bool = False, wait: bool = True
    ) -> Accepted:
        """A row of the same entity and time replaces the earlier one.

        Rows that are out of scale with the stored ones are refused, without `accept_drift`.
        """
        path, body = context_path(context, "data"), table_bytes(table)
        return Accepted(**self._write("POST", path, body, wait, accept_drift=accept_drift or None))

    def roll_back(self, context: str, *parts: Part, wait: bool = True) -> ContextInfo:
        """Put back the previous "spec", "table" or both. By default it undoes the last change."""
        path, body = context_path(context, "rollback"), {"parts": parts or None}
        return ContextInfo(**self._write("POST", path, body, wait))

    def cancel(self, job: str) -> JobInfo:
        return JobInfo(**self.request("DELETE", f"/v1/jobs/{job}"))

    def wait(self, job: str, *, progress: bool = True) -> JobInfo:
        """Return when the job is done, or raise `JobFailed`."""
        with fit_progress(progress) as report:
            while (info := JobInfo(**self.request("GET", f"/v1/jobs/{job}"))).state != "done":
                if info.state == "failed":
                    raise JobFailed(info.error or "The job failed.", code=info.error_code, job=job)
                report(info.progress, info.stage or "Waiting to start")
                time.sleep(POLL_SECONDS)
        return info

    def contexts(self) -> list[ContextInfo]:
        return [ContextInfo(**item) for item in self.items("/v1/contexts")]

    def export(self, context: str, to: File) -> Manifest:
        """Save the model as a zip of ONNX files, for a device. It needs an admin's key."""
        path, is_charged = context_path(context, "export"), True
        reply = self.download("GET", path, "application/zip", None, is_charged, format="onnx")
        return save_export(reply.content, to)

    def delete_context(self, context: str) -> None:
        """With its table, models, memory and stored answers."""
        self.request("DELETE", context_path(context))

    @overload
    def ask(self, context: str, query: None = None, **fields: Unpack[Fields]) -> Answer: ...
    @overload
    def ask(self, context: str, query: str, **fields: Unpack[Fields]) -> Any: ...
    def ask(self, context: str, query: str | None = None, **fields: Unpack[Fields]) -> Any:
        """`query` is English or Chinese. It fills the fields that are left out.

        The result is of the kind that its words call for: an `Explanation` for "why", and so on.
        """
        if query is None:
            return Answer(**self._put_to("counterfactuals", context, query, fields))
        return result_of(**self._put_to("questions", context, query, fields))

    def quote(self, context: str, query: str | None = None, **fields: Unpack[Fields]) -> Quotation:
        """How a question is understood and what it would cost. It is not run or charged."""
        return Quotation(**self._put_to("quotes", context, query, fields))

    def explore(
        self,
        context: str,
        levers: Sequence[str] | None = None,
        goal: Goal = "max",
        *,
        query: str | None = None,
        points: int | None = None,
        **fields: Unpack[Fields],
    ) -> Exploration:
        """Try each lever at a low, the current and a high level, and rank the answers.

        With `points`, a number is tried at that many levels across its history.
        """
        search = {**fields, "levers": levers, "goal": goal, "points": points}
        return Exploration(**self._put_to("explorations", context, query, search))

    def sweep(
        self,
        context: str,
        grid: Mapping[str, Any],
        *,
        query: str | None = None,
        **fields: Unpack[Fields],
    ) -> Sweep:
        """Answer every combination of the levers' values or changes in `grid`."""
        return Sweep(**self._put_to("sweeps", context, query, {**fields, "grid": grid}))

    def optimize(
        self,
        context: str,
        levers: Sequence[str],
        goal: Goal = "max",
        *,
        vary: Literal["set", "shift", "scale", "total"] = "set",
        per: str | Sequence[str] | None = None,
        budget: float | None = None,
        max_change: float | None = None,
        constraints: Sequence[str] = (),
        extrapolate: bool = False,
        query: str | None = None,
        **fields: Unpack[Fields],
    ) -> Optimization:
        """The settings that best meet the goal: "max", "min" or `{"target": x}`.

        With `vary="total"` it shares `budget` among amounts, each within `max_change` of its own.
        With `per`, each group of those columns gets its own settings.
        """
        search = {**fields, "levers": levers, "goal": goal, "vary": vary}
        search |= {"constraints": constraints, "extrapolate": extrapolate}
        search |= {"budget": budget, "max_change": max_change, "per": _listed(per)}
        return Optimization(**self._put_to("optimizations", context, query, search))

    def contributions(
        self,
        context: str,
        levers: Sequence[str] | None = None,
        *,
        query: str | None = None,
        **fields: Unpack[Fields],
    ) -> Contributions:
        """Each lever's elasticity. An amount also has its contribution, ROI and marginal ROI."""
        search = {**fields, "levers": levers}
        return Contributions(**self._put_to("contributions", context, query, search))

    def backtest(
        self,
        context: str,
        *,
        origins: int = 4,
        known: bool = False,
        query: str | None = None,
        **fields: Unpack[Fields],
    ) -> Backtest:
        """Refit at past origins, and compare each forecast of `horizon` with what happened."""
        asked = {**fields, "origins": origins, "known": known}
        return Backtest(**self._put_to("backtests", context, query, asked))

    def explain(
        self,
        context: str,
        query: str | None = None,
        *,
        against: Mapping[str, Any] | None = None,
        answer: str | None = None,
        **fields: Unpack[Fields],
    ) -> Explanation:
        """Why some rows differ from the usual, or from those `against` (where, window, when).

        With `answer`, a stored forecast's id, it says why that forecast missed.
        """
        asked = {**fields, "against": against, "answer": answer}
        return Explanation(**self._put_to("explanations", context, query, asked))

    def effects(
        self,
        context: str,
        query: str | None = None,
        *,
        rows: "Table | Sequence[Mapping[str, Any]] | None" = None,
        per: str | Sequence[str] | None = None,
        **fields: Unpack[Fields],
    ) -> Effects:
        """The expected effect for each of the table's rows or of new `rows`, or for each group."""
        import polars as pl

        body: Any = _question(context, query, {**fields, "per": _listed(per)})
        if isinstance(rows, Sequence) and not isinstance(rows, str | bytes):
            body["rows"] = rows
        elif rows is not None:
            body = Form({"request": as_json(body), "rows": table_bytes(rows)})
        reply = self.download("POST", "/v1/effects", PARQUET, body)
        found = Effects(**self.request("GET", reply.headers["Content-Location"]))
        found._table = pl.read_parquet(reply.content)
        return found

    def policy(
        self,
        context: str,
        lever: str,
        options: Sequence[Any] | None = None,
        *,
        capacity: int | None = None,
        using: Sequence[str] | None = None,
        depth: int = 3,
        goal: Literal["max", "min"] = "max",
        query: str | None = None,
        **fields: Unpack[Fields],
    ) -> Policy:
        """A short rule for who gets which option. At most `capacity` rows leave the first."""
        asked = {**fields, "lever": lever, "options": options, "capacity": capacity}
        asked |= {"using": using, "depth": depth, "goal": goal}
        return Policy(**self._put_to("policies", context, query, asked))

    def anchors(self, context: str, *, as_of: Moment | None = None) -> list[AnchorInfo]:
        """The remembered events, as they are now or were at a wall-clock time."""
        items = self.items(context_path(context, "anchors"), as_of=as_of)
        return [AnchorInfo(**item) for item in items]

    def declare_anchor(
        self, context: str, name: str, start: Moment, *, wait: bool = True, **fields: Any
    ) -> ChangedAnchor:
        """`fields` may give `end`, `type`, `shape`, `where`, `outcome` and `note`."""
        anchor = {"name": name, "start": start, **fields}
        return ChangedAnchor(**self._write("POST", context_path(context, "anchors"), anchor, wait))

    def change_anchor(
        self, context: str, anchor_id: str, *, wait: bool = True, **fields: Any
    ) -> ChangedAnchor:
        """Change what was declared, or `muted`, `pinned` or `weight`."""
        path = context_path(context, "anchors", anchor_id)
        return ChangedAnchor(**self._write("PATCH", path, fields, wait))

    def delete_anchor(self, context: str, anchor_id: str, *, wait: bool = True) -> None:
        """Erase it, from stored answers too."""
        self._write("DELETE", context_path(context, "anchors", anchor_id), None, wait)

    def usage(self) -> Usage:
        return Usage(**self.request("GET", "/v1/usage"))

    def _put_to(
        self, route: str, context: str, query: str | None, fields: Mapping[str, Any]
    ) -> Any:
        return self.request("POST", f"/v1/{route}", _question(context, query, fields))

    def _write(self, method: str, path: str, body: Any, wait: bool, **query: Any) -> Any:
        reply = self.request(method, path, body, **query)
        if wait and reply["job"]:
            self.wait(reply["job"])
        return reply
