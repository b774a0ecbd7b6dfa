"""Optimistic concurrency: a write may name the revision that it was made for."""

from cfaas.errors import PreconditionFailed
from cfaas.messages import say


def etag(resource_id: str, revision: int) -> str:
    # The id tells a resource from an earlier one of the same name.
    return f'"{resource_id[-8:]}-{revision}"'


def check_match(if_match: str | None, current: str | None) -> None:
    """`current` is None for a resource that does not exist."""
    if if_match is None:
        return
    wanted = {tag.strip().strip('"') for tag in if_match.split(",")}
    if current is None or not wanted & {"*", current.strip('"')}:
        raise PreconditionFailed(
            say("It has changed since you read it. Read it again, then retry.")
        )


def check_none_match(if_none_match: str | None, current: str | None) -> None:
    if if_none_match is None or current is None:
        return
    unwanted = {tag.strip().removeprefix("W/").strip('"') for tag in if_none_match.split(",")}
    if unwanted & {"*", current.strip('"')}:
        raise PreconditionFailed(say("That name is already taken. Choose another."))
