"""The demo's plant goes on reporting, and an inverter fails."""

import time
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import polars as pl

from cfaas.cli.display import console
from cfaas.cli.plant import PLANT
from cfaas.client import Client

DAYS, HOUR_SECONDS = 14, 0.25
FAULT = slice(35, 40)
"""The middle of the second day."""
LEFT = 0.6


def plant_rows() -> Iterator[dict[str, Any]]:
    """The year's last two weeks, as though they came again."""
    rows = pl.read_csv(PLANT / "data.csv", try_parse_dates=True).tail(24 * DAYS).to_dicts()
    for row in rows[FAULT]:
        row["ac_power"] *= LEFT
    return (row | {"timestamp": row["timestamp"] + timedelta(DAYS)} for row in rows)


def replay(client: Client) -> None:
    console.print("The plant now reports an hour's row four times a second. A fault is coming.")
    for row in plant_rows():
        for alert in client.stream("solar", [row]).alerts:
            console.print(f"Alert: {alert.summary}", style="bold red", soft_wrap=True)
        time.sleep(HOUR_SECONDS)
    console.print("The replay has ended.")
