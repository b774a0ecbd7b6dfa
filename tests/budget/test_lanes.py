import asyncio

import pytest

from cfaas_budget import Lanes, LanesFull


async def crowd(lanes, tenant, count, started):
    """Tasks that take a turn and keep it."""

    async def hold():
        async with lanes.turn(tenant):
            started.append(tenant)
            await asyncio.Event().wait()

    tasks = [asyncio.create_task(hold()) for _ in range(count)]
    await asyncio.sleep(0)
    return tasks


def test_a_flood_waits_behind_itself_and_is_then_shed():
    async def scenario():
        lanes, started = Lanes(running=2, waiting=1, total=4), []
        flood = await crowd(lanes, "loud", 4, started)
        # Kept, or the collector could end the task and free its place.
        (quiet,) = await crowd(lanes, "quiet", 1, started)
        late = await crowd(lanes, "late", 1, started)
        assert started == ["loud", "loud", "quiet"]
        assert not quiet.done()
        for task, own in [(flood[3], True), (late[0], False)]:
            with pytest.raises(LanesFull) as shed:
                await task
            assert shed.value.own is own

    asyncio.run(scenario())


def test_cancelled_work_frees_its_place_whether_running_or_waiting():
    async def scenario():
        lanes, started = Lanes(running=1, waiting=2, total=3), []
        first, second, third = await crowd(lanes, "a", 3, started)
        second.cancel()
        first.cancel()
        await asyncio.wait([first, second])
        await asyncio.sleep(0)
        assert (lanes.held, len(started)) == (1, 2)
        third.cancel()
        await asyncio.wait([third])
        assert lanes.held == 0

    asyncio.run(scenario())


def test_work_that_has_waited_too_long_is_shed_and_frees_its_place():
    async def scenario():
        lanes = Lanes(running=1, waiting=5, total=10)
        async with lanes.turn("a"):
            with pytest.raises(LanesFull):
                async with lanes.turn("a", patience=0.01):
                    pytest.fail("It had a turn.")
            assert lanes.held == 1

    asyncio.run(scenario())
