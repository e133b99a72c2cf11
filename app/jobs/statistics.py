"""How many jobs there are, and how long they took."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from app.storage.store import Store
from app.storage.tables import jobs


class Tally(NamedTuple):
    jobs: int
    seconds: float
    within: Sequence[int]
    """How many took at most each of the bounds."""


def tally(store: Store, bounds: Sequence[float]) -> dict[str, Tally]:
    """By status. A job that never ran took no time."""
    seconds = sa.func.coalesce(jobs.c.seconds, 0.0)
    within = (sa.func.count().filter(seconds <= bound) for bound in bounds)
    query = sa.select(jobs.c.status, sa.func.count(), sa.func.sum(seconds), *within)
    with store.engine.connect() as connection:
        rows = connection.execute(query.group_by(jobs.c.status))
        found = {status: Tally(count, total, rest) for status, count, total, *rest in rows}
    return defaultdict(lambda: Tally(0, 0, [0] * len(bounds)), found)
