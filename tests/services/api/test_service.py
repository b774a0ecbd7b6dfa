import asyncio
from threading import Event


def test_a_caller_who_leaves_frees_a_waiting_turn_but_not_a_running_one(service):
    async def scenario():
        release, ran = Event(), []
        running = asyncio.create_task(service.calculate("a", lambda: release.wait(10)))
        waiting = asyncio.create_task(service.calculate("a", lambda: ran.append("waiting")))
        await asyncio.sleep(0.01)
        running.cancel()
        waiting.cancel()
        await asyncio.sleep(0.01)
        assert service.calculations.held == 1
        release.set()
        await service.calculate("a", lambda: ran.append("next"))
        assert (service.calculations.held, ran) == (0, ["next"])

    asyncio.run(scenario())
