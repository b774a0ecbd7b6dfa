"""`cfaas anchors`."""

from typing import Annotated, Any

import typer

from cfaas.cli.display import print_json, show_rows
from cfaas.cli.options import AsJson, Context, Sure, Wait, confirm
from cfaas.client import Client
from cfaas.errors import InvalidInput
from cfaas.schemas.anchors import AnchorInfo
from cfaas.schemas.parsing import load_json

app = typer.Typer(help="The events that a context remembers.", no_args_is_help=True)

AnchorId = Annotated[str, typer.Argument(help="An id from `cfaas anchors list`.")]
Words = Annotated[str | None, typer.Option()]


@app.command("list")
def list_anchors(context: Context, as_json: AsJson = False) -> None:
    """Every anchor, declared or detected."""
    with Client() as client:
        anchors = client.anchors(context)
    if as_json:
        print_json(anchors)
    else:
        show_rows([_row(anchor) for anchor in anchors])


@app.command()
def declare(
    context: Context,
    name: Annotated[str, typer.Argument(help="What people call the event.")],
    start: Annotated[str, typer.Option(help="In the time column's terms.")],
    end: Annotated[str | None, typer.Option(help="Inclusive.")] = None,
    kind: Annotated[str | None, typer.Option("--type", help="A type shares evidence.")] = None,
    shape: Annotated[str | None, typer.Option(help="spike, decay, shift or ramp.")] = None,
    where: Annotated[str | None, typer.Option(help='In JSON: {"store": "A"}')] = None,
    note: Words = None,
    wait: Wait = True,
    as_json: AsJson = False,
) -> None:
    """Remember an event, past or future."""
    fields = _given(end=end and _moment(end), type=kind, shape=shape, note=note)
    fields |= _given(where=where and load_json(where))
    with Client() as client:
        _show(client.declare_anchor(context, name, _moment(start), wait=wait, **fields), as_json)


@app.command()
def change(
    context: Context,
    anchor: AnchorId,
    name: Words = None,
    note: Words = None,
    muted: Annotated[bool | None, typer.Option("--mute/--unmute", help="In forecasts.")] = None,
    pinned: Annotated[bool | None, typer.Option("--pin/--unpin", help="Against fading.")] = None,
    weight: Annotated[float | None, typer.Option(help="Scales it in forecasts.")] = None,
    as_json: AsJson = False,
) -> None:
    """Rename, mute, pin or reweight an anchor. The next answer follows."""
    if not (fields := _given(name=name, note=note, muted=muted, pinned=pinned, weight=weight)):
        raise InvalidInput("Say what to change, such as --mute. --help lists the choices.")
    with Client() as client:
        _show(client.change_anchor(context, anchor, wait=False, **fields), as_json)


@app.command()
def delete(context: Context, anchor: AnchorId, sure: Sure = False, wait: Wait = True) -> None:
    """Erase an anchor, from stored answers too."""
    confirm("This erases the anchor for good.", sure)
    with Client() as client:
        client.delete_anchor(context, anchor, wait=wait)


def _given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _moment(text: str) -> int | str:
    return int(text) if text.removeprefix("-").isdecimal() else text


def _row(anchor: AnchorInfo) -> dict[str, object]:
    marks = [mark for mark in ("muted", "pinned") if getattr(anchor, mark)]
    return {
        "Id": anchor.id,
        "Name": anchor.name,
        "Start": anchor.start,
        "Effect": anchor.effect,
        "State": ", ".join([anchor.origin, anchor.state, *marks]),
    }


def _show(anchor: AnchorInfo, as_json: bool) -> None:
    if as_json:
        print_json(anchor)
    else:
        show_rows([_row(anchor)])
