"""`cfaas demo`."""

import secrets
import tempfile
import time
from importlib.resources import files
from typing import Annotated, Any

import httpx
import typer
from rich.table import Column, Table

from cfaas.cli.display import console, fit_progress, interval, notices
from cfaas.cli.serve import wait_for_stop
from cfaas.errors import CfaasError
from cfaas.schemas.answer import Answer
from cfaas.settings import load_settings

WASHED = {"cleaning_status": "after_wash"}
QUESTIONS: dict[str, dict[str, Any]] = {
    "the panels were washed on 21 October": {
        "intervention": WASHED,
        "window": {"start": "2023-10-21", "end": "2023-10-21"},
    },
    "they were always clean": {"intervention": WASHED},
    "they tilted 10° more in summer": {
        "intervention": {"tilt": {"shift": 10}},
        "window": {"start": "2023-06-01", "end": "2023-08-31"},
    },
    "the inverter were 98% efficient": {"intervention": {"inverter_efficiency": 0.98}},
    "the same, rolling out every row": {
        "intervention": {"inverter_efficiency": 0.98},
        "method": "exact",
    },
}


def demo(
    keep_running: Annotated[
        bool, typer.Option("--keep-running", help="Leave the server up afterwards.")
    ] = False,
    port: Annotated[int, typer.Option(help="Default: any that is free.")] = 0,
) -> None:
    """Start a server, load a solar plant's year, and ask it a few what-ifs over HTTP."""
    from cfaas.serving.embedded import embedded

    admin_key = secrets.token_urlsafe(32)
    with tempfile.TemporaryDirectory(prefix="cfaas-demo-") as folder:
        settings = load_settings(port=port, data_dir=folder, admin_key=admin_key).prepared()
        # The demo keeps nothing, so it stays out of any database that the environment names.
        settings = settings.model_copy(update={"database_url": None})
        notices.print("Starting Ray Serve …")
        with (
            embedded(settings) as url,
            httpx.Client(base_url=url, timeout=120, trust_env=False) as http,
        ):
            http.headers["Authorization"] = f"Bearer {admin_key}"
            tenant = {"name": "demo", "plan": {"deadline_ms": 30_000}}
            key = _body(http.post("/v1/tenants", json=tenant))["api_key"]
            http.headers["Authorization"] = f"Bearer {key}"
            _load_plant(http)
            console.print(_answers(http))
            if keep_running:
                console.print(f"cfaas is ready at {url}/ with the context 'solar'.", soft_wrap=True)
                console.print(f"Key: {key}\nCtrl-C stops it.", soft_wrap=True)
                wait_for_stop()


def _load_plant(http: httpx.Client) -> None:
    plant = files("cfaas") / "examples" / "solar"
    _body(http.put("/v1/contexts/solar", content=(plant / "spec.json").read_bytes()))
    table, csv = (plant / "data.csv").read_bytes(), {"Content-Type": "text/csv"}
    upload = _body(http.put("/v1/contexts/solar/data", content=table, headers=csv))
    notices.print("Fitting a year of a solar plant's hourly records …")
    with fit_progress() as report:
        while (job := _body(http.get(f"/v1/jobs/{upload['job']}")))["state"] != "done":
            if job["state"] == "failed":
                raise CfaasError(job["error"])
            report(job["progress"], job["stage"] or "Starting a worker")
            time.sleep(0.25)


def _answers(http: httpx.Client) -> Table:
    figures = (
        Column(title, justify="right", no_wrap=True) for title in ("Output, kWh", "95% interval")
    )
    table = Table("What if …", *figures, "Method", Column("ms", justify="right"), show_lines=True)
    for text, question in QUESTIONS.items():
        reply = http.post("/v1/counterfactuals", json={"business_context": "solar", **question})
        answer = Answer.model_validate(_body(reply))
        took = f"{reply.elapsed.total_seconds() * 1000:.1f}"
        change = f"{answer.delta:+,.0f}\n{answer.delta_pct:+.1f}%"
        table.add_row(text, change, interval(answer), answer.method, took)
    return table


def _body(reply: httpx.Response) -> Any:
    if reply.is_error:
        raise CfaasError(reply.json()["detail"])
    return reply.json()
