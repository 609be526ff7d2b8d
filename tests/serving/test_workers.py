import asyncio
import os
from io import StringIO

import psutil
import pytest
from starlette.exceptions import HTTPException

from ftd_ray.serving.workers import Workers

# Work is named within the package, so these reach the standard library through its modules.
PID, SLEEP = "workers:os.getpid", "pages.wording:time.sleep"
NEXT = "workers:asyncio.base_events.subprocess.io.StringIO.__next__"


def test_abandoned_work_ends_its_process_and_the_next_request_is_answered():
    async def scenario():
        workers = Workers(1, 2, warm=(PID,))
        first = await workers.run(PID)
        endless = asyncio.create_task(workers.run(SLEEP, 3600))
        waiting = asyncio.create_task(workers.run(PID))
        await asyncio.sleep(0.1)
        with pytest.raises(HTTPException, match="503"):
            await workers.run(PID)
        endless.cancel()
        second = await waiting
        assert not psutil.pid_exists(first) or psutil.Process(first).status() == "zombie"
        assert second not in (first, os.getpid())
        with pytest.raises(ValueError):
            await workers.run(SLEEP, -1)
        with pytest.raises(RuntimeError, match="StopIteration"):
            await asyncio.wait_for(workers.run(NEXT, StringIO()), 60)
        assert await workers.run(PID) == second
        workers.close()

    asyncio.run(scenario())
