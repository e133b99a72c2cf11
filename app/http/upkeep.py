"""What an API process does between requests, so that it can go on if the database goes away."""

import asyncio
from contextlib import suppress

from app.http.resources import Resources
from app.storage.outages import OUTAGES

ROUND_SECONDS = 0.5


async def keep_up(resources: Resources) -> None:
    while True:
        await asyncio.sleep(ROUND_SECONDS)
        await resources.changes.renew()
        if not resources.changes.is_away:
            await resources.keyring.catch_up()
            with suppress(*OUTAGES):
                await resources.models.survey()
