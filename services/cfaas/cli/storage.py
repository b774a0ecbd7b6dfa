"""Commands that work on the store itself, whether or not a server is using it."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from cfaas.settings import load_settings
from cfaas_tenants import BrokenTrail, StoreUnavailable

DataDir = Annotated[Path | None, typer.Option(help="The server's. Default ./cfaas-data.")]

audit = typer.Typer(help="Search, export and verify the audit trail.", no_args_is_help=True)


@audit.command()
def verify(
    data_dir: DataDir = None,
    tenant: Annotated[str | None, typer.Option(help="A tenant's id. Default: all.")] = None,
) -> None:
    """Check that no record was changed, added, moved or removed. It exits with 1 if one was."""
    from cfaas.runtime.storage import existing_store

    intact = broken = 0
    with closing(existing_store(load_settings(data_dir=data_dir))) as store:
        for handle in [store.tenant(tenant)] if tenant else store.each_tenant():
            try:
                chain = handle.audit.verify()
            except (BrokenTrail, StoreUnavailable) as fault:
                print(f"{handle.id}  FAILED  {fault}")
                broken += 1
            else:
                counts = f"{chain.kept:,} records kept, {chain.erased:,} of them erased"
                print(f"{handle.id}  ok  {counts}; head {chain.length}:{chain.head}")
                intact += 1
    print(f"{intact} intact, {broken} not.")
    raise typer.Exit(int(broken > 0))


@audit.command()
def rotate_key(data_dir: DataDir = None) -> None:
    """Move every tenant under a new master key. If you supply keys, list the new one first."""
    from cfaas.usecases.backups import rotate_master_key

    tenants = rotate_master_key(load_settings(data_dir=data_dir))
    print(f"Tenants now under the new master key: {tenants}. Only older backups need an older key.")


def backup(
    file: Annotated[Path, typer.Argument(help="The zip file to write.")], data_dir: DataDir = None
) -> None:
    """Write the whole store to one file, as it is at one moment. The server may be running.

    What cannot be read is named and left out. It exits with 1 if that is a current table.
    """
    from cfaas.usecases.backups import back_up, describe_loss

    left_out = back_up(load_settings(data_dir=data_dir), file)
    print(f"Wrote {file} ({file.stat().st_size:,} bytes). Guard it as you do the data folder.")
    for lost in left_out:
        print(describe_loss(lost), file=sys.stderr)
    raise typer.Exit(int(any(lost.is_data for lost in left_out)))


def restore(
    file: Annotated[Path, typer.Argument(help="What 'cfaas backup' wrote.")],
    data_dir: DataDir = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Overwrite a store, even one in use.")
    ] = False,
) -> None:
    """Put a backup into a data folder."""
    from cfaas.usecases import backups

    settings = load_settings(data_dir=data_dir)
    told = backups.restore(settings, file, replace=replace)
    print(f"Restored to {settings.data_dir}.", *told, sep="\n")
