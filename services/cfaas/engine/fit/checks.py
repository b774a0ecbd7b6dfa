"""One check of a fitted model, as the model stores it and as a reply shows it."""

from typing import Any

from cfaas.messages import Message, translate

Check = dict[str, Any]


def check_of(kind: str, status: str, detail: Message, **figures: Any) -> Check:
    texts = {"detail": str(detail), "translations": detail.translations}
    return {"check": kind, "status": status, **texts, **figures}


def shown(check: Check) -> Check:
    figures = {name: part for name, part in check.items() if name != "translations"}
    return figures | {"detail": translate(Message.of(check["translations"]))}
