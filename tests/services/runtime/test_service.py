import asyncio
from threading import Event
from types import SimpleNamespace

from cfaas.runtime.models import ModelCache
from cfaas.runtime.workers import WorkerLost
from cfaas_budget import Plan
from tests.support import shop

CALLER = SimpleNamespace(plan=Plan(), store=SimpleNamespace(id="a"))


def test_a_caller_who_leaves_frees_a_waiting_turn_but_not_a_running_one(service):
    async def scenario():
        release, ran = Event(), []
        running = asyncio.create_task(service.calculate(CALLER, lambda: release.wait(10)))
        waiting = asyncio.create_task(service.calculate(CALLER, lambda: ran.append("waiting")))
        await asyncio.sleep(0.01)
        running.cancel()
        waiting.cancel()
        await asyncio.sleep(0.01)
        assert service.calculations.held == 1
        release.set()
        await service.calculate(CALLER, lambda: ran.append("next"))
        assert (service.calculations.held, ran) == (0, ["next"])

    asyncio.run(scenario())


def test_a_job_whose_worker_dies_is_run_again_and_ends_with_a_warm_estimator(
    tenant, service, monkeypatch
):
    fit, deaths = service.workers.fit, [WorkerLost(), WorkerLost()]

    async def mortal_fit(lease):
        if deaths:
            raise deaths.pop()
        return await fit(lease)

    monkeypatch.setattr(service.workers, "fit", mortal_fit)
    tenant.finish(tenant.upload(shop.table()))
    contexts = service.store.tenant(tenant.tenant_id).contexts
    model = contexts.model(contexts.find("shop"))
    assert (deaths, model.version) == ([], 2)
    assert service.workers.models.held(model)


def test_the_model_cache_keeps_what_was_used_last_within_its_bytes(tenant, service):
    contexts = service.store.tenant(tenant.load("b").load("c").tenant_id).contexts
    first, second, third = (contexts.model(context) for context in contexts.page(None, 3))

    async def scenario():
        size = (await ModelCache(service.store, 0).get(first)).nbytes
        cache = ModelCache(service.store, 2 * size)
        for model in (first, second, first, third):
            await cache.get(model)
        return [cache.held(model) is not None for model in (first, second, third)]

    assert asyncio.run(scenario()) == [True, False, True]
