"""Brings a database to the schema that this program expects."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from cfaas_tenants.errors import StoreError


def upgrade(connection: Connection) -> None:
    if not _is_latest(connection):
        command.upgrade(_config(connection), "head")


def require_latest(connection: Connection) -> None:
    if not _is_latest(connection):
        raise StoreError("The store is empty, or older than this program. Run 'cfaas migrate'.")


def _is_latest(connection: Connection) -> bool:
    scripts = ScriptDirectory.from_config(_config(connection))
    found = MigrationContext.configure(connection).get_current_revision()
    if found is not None and found not in {script.revision for script in scripts.walk_revisions()}:
        raise StoreError(f"The store (schema {found}) is newer than this program. Upgrade cfaas.")
    return found == scripts.get_current_head()


def _config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config
