"""Single sign-on: what the console and the service exchange, and the people who have come."""

from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field

from cfaas.schemas.accounts import KeyRole
from cfaas.schemas.common import Document

RedirectUri = Annotated[
    str,
    Field(
        max_length=2000,
        pattern=r"^https?://[!-~]+$",
        description="The page that the provider returns to. It must be registered there.",
    ),
]


class SignInOptions(BaseModel):
    sso: bool = Field(description="Whether single sign-on is on. Keys always work.")


class SignInStart(BaseModel):
    url: str = Field(description="Send the browser here.")
    state: str = Field(description="Keep it. Go on only if the provider returns the same.")
    verifier: str = Field(description="Keep it secret, and send it with the code.")


class SignInCode(Document):
    code: str = Field(max_length=3000, pattern=r"^[ -~]+$", description="From the provider.")
    verifier: str = Field(pattern=r"^[A-Za-z0-9._~-]{43,128}$")
    redirect_uri: RedirectUri


class Session(BaseModel):
    api_key: str = Field(description="It is used as any key is, and is shown only here.")
    tenant: str
    tenant_name: str
    role: KeyRole
    expires_at: datetime


class SignedIn(BaseModel):
    person: str = Field(description="Their name, as the audit trail gives it.")
    sessions: list[Session] = Field(description="One for each tenant that they have a role in.")


class PersonInfo(BaseModel):
    id: str = Field(description="The `key_id` of their entries in the audit trail.")
    name: str
    created_at: datetime = Field(description="When they first came.")
