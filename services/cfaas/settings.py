"""A server's settings: `CFAAS_*` variables, which command-line flags override."""

import os
import secrets
from pathlib import Path
from typing import Any

from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from cfaas.errors import InvalidInput


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="CFAAS_", env_ignore_empty=True)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    data_dir: Path = Path("cfaas-data")
    admin_key: SecretStr | None = None
    database_url: SecretStr | None = None
    gateways: int = Field(1, ge=1, le=64)
    estimators: int = Field(1, ge=1, le=64)
    max_fits: int = Field(2, ge=1, description="Fit jobs under way at once, over all tenants.")
    model_cache_bytes: int = Field(2 * 2**30, ge=0, description="For each replica.")
    estimator_gpus: float = Field(0, ge=0, le=1, description="Each Estimator's share of a GPU.")
    gpu_memory_share: float = Field(0.3, gt=0, le=1, description="The most that one may use.")
    fit_cpus: float = Field(0, ge=0, description="What a fit, or a shard of one, asks of Ray.")
    fit_shards: int = Field(1, ge=1, description="Ray tasks that share a large precomputation.")

    @property
    def admin_key_file(self) -> Path:
        return self.data_dir / "admin.key"

    def prepared(self) -> "Settings":
        """These settings, with the data folder made and the operator's key settled."""
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        key = self.admin_key or SecretStr(_saved_secret(self.admin_key_file))
        return self.model_copy(update={"data_dir": self.data_dir.resolve(), "admin_key": key})


def load_settings(**flags: Any) -> Settings:
    """The environment's settings, overridden by the flags that were given."""
    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        fault = error.errors()[0]
        raise InvalidInput(f"The setting '{fault['loc'][0]}': {fault['msg']}.") from None


def use_compile_cache(folder: Path) -> None:
    """Keep what JAX compiles, here and in child processes. Call it before JAX is imported."""
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(folder))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_ENTRY_SIZE_BYTES", "-1")


def _saved_secret(path: Path) -> str:
    path.touch(mode=0o600)
    if not (secret := path.read_text().strip()):
        secret = f"cfaas_{secrets.token_urlsafe(32)}"
        path.write_text(secret + "\n")
    return secret
