"""Saved scenarios and their reports."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from cfaas.client.connection import Connection, context_path
from cfaas.client.inputs import planned
from cfaas.client.questions import result_of
from cfaas.errors import InvalidInput
from cfaas.messages import Language
from cfaas.schemas.scenarios import RecentQuestion, ScenarioInfo
from cfaas.schemas.searches import Kind


class Scenario(ScenarioInfo):
    def result(self, which: Literal["latest", "pinned"] = "latest") -> Any:
        """As the method for its kind returns it: an `Answer`, an `Optimization` and so on."""
        if (run := self.pinned if which == "pinned" else self.latest) is None:
            raise InvalidInput(self.notice or "It has no result.", code="no_result")
        return result_of(self.kind, run.result)


class ScenarioMethods(Connection):
    def save_scenario(
        self,
        context: str,
        name: str,
        request: str | Mapping[str, Any],
        *,
        kind: Kind | None = None,
        note: str | None = None,
        watch: bool = False,
    ) -> Scenario:
        """Run a sentence or a request's fields, at the usual price, and pin the result."""
        fields = {"query": request} if isinstance(request, str) else dict(request)
        fields |= {"assume": planned(fields["assume"])} if "assume" in fields else {}
        body = {"name": name, "note": note, "kind": kind, "request": fields, "watch": watch}
        return Scenario(**self.request("POST", context_path(context, "scenarios"), body))

    def scenarios(self, context: str) -> list[Scenario]:
        return [Scenario(**item) for item in self.items(context_path(context, "scenarios"))]

    def scenario(self, context: str, scenario_id: str) -> Scenario:
        return Scenario(**self.request("GET", context_path(context, "scenarios", scenario_id)))

    def run_scenario(self, context: str, scenario_id: str, *, pin: bool = False) -> Scenario:
        """Run it on today's model. Its `changes` then say what differs from the pinned result."""
        path = context_path(context, "scenarios", scenario_id, "run")
        return Scenario(**self.request("POST", path, pin=pin or None))

    def change_scenario(self, context: str, scenario_id: str, **fields: Any) -> Scenario:
        """`fields` may give `name`, `note` and `watch`."""
        path = context_path(context, "scenarios", scenario_id)
        return Scenario(**self.request("PATCH", path, fields))

    def delete_scenario(self, context: str, scenario_id: str) -> None:
        self.request("DELETE", context_path(context, "scenarios", scenario_id))

    def recent_questions(self, context: str, limit: int = 20) -> list[RecentQuestion]:
        """This key's own, newest first."""
        page = self.request("GET", context_path(context, "questions"), limit=limit)
        return [RecentQuestion(**item) for item in page["items"]]

    def report(
        self,
        context: str,
        scenario_ids: str | Sequence[str],
        path: str | Path,
        *,
        result: Literal["latest", "pinned"] = "latest",
        title: str | None = None,
        language: Language | None = None,
    ) -> Path:
        """Write a workbook or a page, as `path` ends in .xlsx or .html."""
        if (suffix := (path := Path(path)).suffix.lower()) not in (".xlsx", ".html"):
            raise InvalidInput(f"A report's name ends in .xlsx or .html, and '{path}' does not.")
        ids = [scenario_ids] if isinstance(scenario_ids, str) else scenario_ids
        body = {"business_context": context, "scenarios": ids, "format": suffix[1:]}
        options = {"result": result, "title": title, "language": language}
        path.write_bytes(self.download("POST", "/v1/reports", "*/*", body | options).content)
        return path
