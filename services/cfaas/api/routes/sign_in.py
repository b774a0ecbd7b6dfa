"""Single sign-on: the authorization code flow with PKCE, and the people who have used it."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response

from cfaas.api.callers import Admin, CurrentService, Viewer, address_of
from cfaas.api.inputs import PageWanted, document
from cfaas.schemas.pages import Page
from cfaas.schemas.sign_in import (
    PersonInfo,
    RedirectUri,
    SignedIn,
    SignInCode,
    SignInOptions,
    SignInStart,
)
from cfaas.usecases import signing_in

router = APIRouter(tags=["sign-in"])


async def _anonymous(request: Request, response: Response) -> None:
    request.state.who = None
    response.headers["Cache-Control"] = "no-store"


_OPEN = [Depends(_anonymous)]


@router.get("/auth", dependencies=_OPEN)
async def get_sign_in_options(service: CurrentService) -> SignInOptions:
    """Whether single sign-on is on. It needs no key."""
    return SignInOptions(sso=service.provider is not None)


@router.get("/auth/start", dependencies=_OPEN)
async def start_sign_in(
    service: CurrentService, redirect_uri: Annotated[RedirectUri, Query()]
) -> SignInStart:
    """Where to send the browser, and what to keep until it returns. It needs no key."""
    return await signing_in.start(service, redirect_uri)


@router.post("/auth/sessions", status_code=201, dependencies=_OPEN)
async def finish_sign_in(
    request: Request, service: CurrentService, given: Annotated[SignInCode, document(SignInCode)]
) -> SignedIn:
    """Exchange the provider's code for a session in each of the person's tenants."""
    return await signing_in.finish(service, given, address_of(request))


@router.delete("/v1/session", status_code=204)
def sign_out(caller: Viewer) -> None:
    """End the session that sends this."""
    signing_in.sign_out(caller)


@router.get("/v1/people")
def list_people(caller: Admin, paging: PageWanted) -> Page[PersonInfo]:
    """Everyone who has come through the identity provider."""
    return paging.fetch(caller.store.people.page, signing_in.describe_person)


@router.delete("/v1/people/{person_id}/sessions", status_code=204)
def end_sessions(caller: Admin, person_id: str) -> None:
    """They stop working at once. The provider decides whether the person may sign in again."""
    caller.store.people.sign_out(person_id)
