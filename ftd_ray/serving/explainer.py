"""The deployment that explains. It scales by itself, and no other answer waits behind it."""

from typing import Any

from ftd_ray.serving.served import Served
from ftd_ray.serving.workers import Workers

MOST_ONGOING = 2


class Explainer:
    def __init__(self, run: Served) -> None:
        self._workers = Workers(1, MOST_ONGOING, warm=("served:warm_up", run))
        self._workers.grow()

    async def run(self, work: str, *arguments: Any) -> Any:
        """The work names its own run, which during a swap may differ from this replica's."""
        return await self._workers.run(work, *arguments)
