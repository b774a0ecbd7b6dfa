"""The demo's solar plant, loaded and fitted in a process of its own while Ray starts."""

import asyncio
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from cfaas.errors import CfaasError
from cfaas.runtime.storage import open_store
from cfaas.schemas.accounts import NewTenant
from cfaas.serving.devices import keep_off_gpus
from cfaas.settings import Settings, use_compile_cache

PLANT = Path(__file__).parents[1] / "examples" / "solar"
TENANT = {"name": "demo", "plan": {"deadline_ms": 30_000}}


@contextmanager
def loading_plant(settings: Settings) -> Iterator[Callable[[], tuple[str, str]]]:
    """Gives a function that waits for the tenant's key and the fit's job."""
    with closing(open_store(settings)) as store:
        store.migrate()
    with subprocess.Popen(
        [sys.executable, "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={"OMP_NUM_THREADS": "1", **os.environ},
        start_new_session=True,  # So that Ctrl-C does not reach it.
    ) as loader:
        assert loader.stdin
        with loader.stdin:
            pickle.dump(settings, loader.stdin)

        def loaded() -> tuple[str, str]:
            assert loader.stdout
            key, _, job = loader.stdout.readline().decode().strip().partition(" ")
            if not job:
                raise CfaasError("The plant could not be loaded. The lines above say why.")
            return key, job

        try:
            yield loaded
        finally:
            loader.kill()


async def _load(settings: Settings) -> None:
    from cfaas.runtime import access
    from cfaas.runtime.service import Service
    from cfaas.usecases import accounts, contexts

    async with Service.in_process(settings).running() as service:
        key = accounts.create_tenant(service.store, NewTenant.model_validate(TENANT)).api_key
        caller = access.identify(service.store, None, key)
        assert isinstance(caller, access.Caller)
        with (PLANT / "data.csv").open("rb") as table:
            upload = contexts.Upload(table, (PLANT / "spec.json").read_bytes())
            job = (await contexts.put_table(service, caller, "solar", upload)).job
        print(key, job, flush=True)
        while not caller.store.jobs.get(job).finished_at:
            await asyncio.sleep(0.2)


if __name__ == "__main__":
    given: Settings = pickle.load(sys.stdin.buffer)
    keep_off_gpus()
    use_compile_cache(given.data_dir / "compiled")
    asyncio.run(_load(given))
