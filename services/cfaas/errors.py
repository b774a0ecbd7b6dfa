"""Refusals that a caller can act on. The HTTP layer gives each kind its status."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

from cfaas.messages import ITEMS, say


class CfaasError(Exception):
    """A refusal with a stable `code` and a `detail` that names the cause and the mend."""

    code = "error"

    def __init__(
        self, detail: str, *, code: str | None = None, pointer: str | None = None, **extra: Any
    ) -> None:
        super().__init__(detail)
        self.detail = detail
        self.code = code or self.code
        self.pointer = pointer
        self.extra = extra


class InvalidInput(CfaasError):
    """The spec, table or question cannot be used as it stands."""

    code = "invalid_input"


class Unauthorized(CfaasError):
    """The key is missing, wrong or revoked."""

    code = "unauthorized"


class Forbidden(CfaasError):
    """The key's role is too low."""

    code = "forbidden"


class NotFound(CfaasError):
    """There is no such resource, or it is another tenant's."""

    code = "not_found"


class Conflict(CfaasError):
    """The resource is in no state for this."""

    code = "conflict"


class PreconditionFailed(CfaasError):
    """The resource has changed since the caller read it."""

    code = "precondition_failed"


class TooLarge(CfaasError):
    """The body is past a stated limit."""

    code = "too_large"


class TooSlow(CfaasError):
    """The body did not arrive in time."""

    code = "too_slow"


class Throttled(CfaasError):
    """The tenant asks too much too fast. `retry_after`, if given, is in seconds."""

    code = "overloaded"


class Unavailable(CfaasError):
    """The service cannot do this just now. `retry_after` is in seconds."""

    code = "overloaded"


class JobFailed(CfaasError):
    """A job that a client waited for has failed. The model before it still answers."""

    code = "job_failed"


def json_pointer(*parts: str | int) -> str:
    """An RFC 6901 pointer into the request's body."""
    return "".join("/" + str(part).replace("~", "~0").replace("/", "~1") for part in parts)


def suggest(name: object, known: Iterable[object]) -> str:
    """A sentence that offers the nearest known name, or else lists some."""
    names = {str(option).casefold(): str(option) for option in known}
    if near := get_close_matches(str(name)[:200].casefold(), names, n=1):
        return say("Did you mean '{name}'?", name=names[near[0]])
    if not names:
        return say("There are none.")
    shown = list(names.values())[:12] + ["…"] * (len(names) > 12)
    return say("Choose from: {names}.", names=ITEMS.join(shown))
