"""`cfaas demo`."""

import secrets
import tempfile
import time
from typing import Annotated, Any

import httpx
import typer
from rich.table import Column, Table

from cfaas.cli.display import console, interval, notices
from cfaas.cli.serve import wait_for_stop
from cfaas.client import Client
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
    "washed now, in words: 预测未来24小时发电量": {
        "query": "预测未来24小时发电量",
        "intervention": WASHED,
    },
}


def demo(
    keep_running: Annotated[
        bool, typer.Option("--keep-running", help="Leave the server up afterwards.")
    ] = False,
    live: Annotated[
        bool, typer.Option("--live", help="Then stream two more weeks, with a fault in them.")
    ] = False,
    port: Annotated[int, typer.Option(help="Default: any that is free.")] = 0,
) -> None:
    """Start a server, load a solar plant's year, and ask it a few what-ifs over HTTP."""
    from cfaas.cli.plant import loading_plant
    from cfaas.cli.replay import replay
    from cfaas.serving.embedded import embedded

    admin_key = secrets.token_urlsafe(32)
    with tempfile.TemporaryDirectory(prefix="cfaas-demo-") as folder:
        settings = load_settings(port=port, data_dir=folder, admin_key=admin_key).prepared()
        # The demo keeps nothing, so it stays out of any database that the environment names.
        settings = settings.model_copy(update={"database_url": None})
        notices.print("Starting Ray Serve …")
        with loading_plant(settings) as loaded, embedded(settings) as url:
            key, job = loaded()
            # With a transport of its own, it passes by any proxy that the environment names.
            with Client(url, key, transport=httpx.HTTPTransport()) as client:
                notices.print("Fitting a year of a solar plant's hourly records …")
                client.wait(job)
                # Another process fitted the model, so each replica has yet to read it.
                client.ask("solar", intervention=WASHED, method="exact")
                console.print(_answers(client))
                if keep_running:
                    console.print(
                        f"cfaas is ready at {url}/ with the context 'solar'.", soft_wrap=True
                    )
                    console.print(f"Key: {key}\nCtrl-C stops it.", soft_wrap=True)
                if live:
                    replay(client)
            if keep_running:
                wait_for_stop()


def _answers(client: Client) -> Table:
    figures = (
        Column(title, justify="right", no_wrap=True) for title in ("Output, kWh", "95% interval")
    )
    table = Table("What if …", *figures, "Method", Column("ms", justify="right"), show_lines=True)
    for text, question in QUESTIONS.items():
        began = time.perf_counter()
        answer = client.ask("solar", **question)
        took = f"{(time.perf_counter() - began) * 1000:.1f}"
        change = f"{answer.delta:+,.0f}\n{answer.delta_pct:+.1f}%"
        table.add_row(text, change, interval(answer), answer.method, took)
    return table
