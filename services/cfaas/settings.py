"""A server's settings: `CFAAS_*` variables, which command-line flags override."""

import json
import os
import secrets
import sys
from contextlib import suppress
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from cfaas.errors import InvalidInput

MIN_MASTER_KEY = 32
OWN_FILES = ("cfaas.sqlite*", "objects", "compiled", "admin.key*", "master.key*", ".restore-*")


def protected_url(url: str) -> str:
    parts = urlsplit(url)
    is_local = parts.scheme == "http" and parts.hostname in ("localhost", "127.0.0.1", "::1")
    if not (is_local or (parts.scheme == "https" and parts.hostname)):
        raise ValueError("it must be an https address, unless it is on loopback")
    return url


def _split(given: Any) -> Any:
    return given.replace(",", " ").split() if isinstance(given, str) else given


def _loaded(given: Any) -> Any:
    return json.loads(given) if isinstance(given, str) else given


_Network = Annotated[str, AfterValidator(lambda text: str(ip_network(text)))]
_Origin = Annotated[str, Field(pattern=r"^(\*|https?://[a-z0-9.:\[\]-]+)$")]


class Grant(BaseModel, extra="forbid", frozen=True):
    """A role in a tenant, for everyone whose token has `value` in `claim`."""

    claim: str = "groups"
    value: str
    tenant: str = Field(pattern=r"^ten_[0-9a-f]+$")
    role: Literal["viewer", "editor", "admin"]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="CFAAS_", env_ignore_empty=True)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    data_dir: Path = Path("cfaas-data")
    admin_key: SecretStr | None = None
    database_url: SecretStr | None = None
    database_pool_size: int = Field(4, ge=1, description="Connections that each process keeps.")
    database_pool_overflow: int = Field(2, ge=0, description="More that it may open for a while.")
    objects_url: str | None = Field(None, pattern=r"^s3://.+")
    s3_endpoint: str | None = Field(None, pattern=r"^https?://.+")
    s3_region: str | None = None
    s3_access_key_id: str | None = None
    s3_secret_access_key: SecretStr | None = None
    s3_ambient_credentials: bool = Field(False, description="Use the role of the host or pod.")
    master_key: SecretStr | None = None
    master_key_file: Path | None = None
    audit_days: float = Field(180, gt=0)
    trusted_proxies: Annotated[list[_Network], NoDecode, BeforeValidator(_split)] = []
    cors_origins: Annotated[list[_Origin], NoDecode, BeforeValidator(_split)] = []
    oidc_issuer: Annotated[str, AfterValidator(protected_url)] | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: SecretStr | None = None
    oidc_audience: str | None = Field(None, description="Of bearer tokens. Default: the client.")
    oidc_scopes: Annotated[list[str], NoDecode, BeforeValidator(_split)] = ["email", "profile"]
    oidc_name_claim: str = "email"
    oidc_tenant_claim: str | None = None
    oidc_role_claim: str = "roles"
    oidc_grants: Annotated[list[Grant], NoDecode, BeforeValidator(_loaded)] = []
    oidc_session_hours: float = Field(8, gt=0, le=720)
    gateways: int = Field(1, ge=1, le=64)
    estimators: int = Field(1, ge=1, le=64)
    max_fits: int = Field(2, ge=1, description="Fit jobs under way at once, over all tenants.")
    refit_seconds: float = Field(3600, gt=0, description="The longest that streamed rows wait.")
    model_cache_bytes: int = Field(2 * 2**30, ge=0, description="For each replica.")
    table_memory_bytes: int = Field(8 * 2**30, gt=0, description="For reading one file.")
    estimator_gpus: float = Field(0, ge=0, le=1, description="Each Estimator's share of a GPU.")
    gpu_memory_share: float = Field(0.3, gt=0, le=1, description="The most that one may use.")
    fit_cpus: float = Field(0, ge=0, description="What a fit, or a shard of one, asks of Ray.")
    fit_shards: int = Field(1, ge=1, description="Ray tasks that share a large precomputation.")
    language_model_url: str | None = Field(
        None, pattern=r"^https?://.+", description="An OpenAI-compatible API, up to its /v1."
    )
    language_model: str = Field("default", description="The model's name at that endpoint.")
    language_model_key: SecretStr | None = None
    language_model_seconds: float = Field(5, gt=0, le=60, description="How long a refusal waits.")

    @field_validator("oidc_client_id")
    @classmethod
    def _goes_with_an_issuer(cls, client_id: str | None, info: ValidationInfo) -> str | None:
        if bool(client_id) != bool(info.data.get("oidc_issuer")):
            raise ValueError("single sign-on needs both this and 'oidc_issuer'")
        return client_id

    @property
    def admin_key_file(self) -> Path:
        return self.data_dir / "admin.key"

    @property
    def generated_master_key_file(self) -> Path | None:
        """None if the operator supplies the master key."""
        return None if self.master_key or self.master_key_file else self.data_dir / "master.key"

    def master_keys(self) -> list[str]:
        """Newest first. There are several only during a rotation."""
        file = self.master_key_file or self.data_dir / "master.key"
        text = self.master_key.get_secret_value() if self.master_key else file.read_text()
        keys = text.replace(",", " ").split()
        if not keys or min(map(len, keys)) < MIN_MASTER_KEY:
            raise InvalidInput(
                f"A master key has at least {MIN_MASTER_KEY} characters, and no spaces or commas."
                " 'openssl rand -hex 32' makes one."
            )
        return keys

    def prepared(self) -> "Settings":
        """These settings, with the data folder made and the keys settled."""
        make_private(self.data_dir)
        if generated := self.generated_master_key_file:
            _saved_secret(generated)
        key = self.admin_key or SecretStr(_saved_secret(self.admin_key_file))
        return self.model_copy(update={"data_dir": self.data_dir.resolve(), "admin_key": key})


def make_private(folder: Path) -> None:
    """Make the data folder, for its owner alone and out of git. It may hold other things too."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in [folder, *(found for pattern in OWN_FILES for found in folder.glob(pattern))]:
        with suppress(PermissionError):  # A mounted volume may be another's. Its files are ours.
            path.chmod(path.stat().st_mode & 0o700)
    ignore = folder / ".gitignore"
    listed = ignore.read_text().splitlines() if ignore.exists() else []
    wanted = [f"/{name}" for name in (*OWN_FILES, *([] if listed else [ignore.name]))]
    if lacking := [line for line in wanted if line not in listed]:
        ignore.write_text("\n".join([*listed, *lacking, ""]))


def load_settings(**flags: Any) -> Settings:
    """The environment's settings, overridden by the flags that were given."""
    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        fault = error.errors()[0]
        raise InvalidInput(f"The setting '{fault['loc'][0]}': {fault['msg']}.") from None


def use_compile_cache(folder: Path) -> None:
    """Keep what JAX compiles, here and in child processes."""
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(folder))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_ENTRY_SIZE_BYTES", "-1")
    if jax := sys.modules.get("jax"):  # It read its environment when it was imported.
        jax.config.update("jax_compilation_cache_dir", os.environ["JAX_COMPILATION_CACHE_DIR"])
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        jax.config.update("jax_persistent_cache_min_entry_size_bytes", -1)


def new_secret() -> str:
    return f"cfaas_{secrets.token_urlsafe(32)}"


def save_secrets(path: Path, *lines: str) -> None:
    """For the owner alone, and whole or not at all: a lost master key loses the audit trail."""
    draft = path.with_name(f"{path.name}.new")
    draft.touch(mode=0o600)
    with draft.open("w") as file:
        print(*lines, sep="\n", file=file, flush=True)
        os.fsync(file.fileno())
    draft.replace(path)


def _saved_secret(path: Path) -> str:
    if not (path.exists() and path.read_text().strip()):
        save_secrets(path, new_secret())
    return path.read_text().strip()
