import asyncio

import numpy as np

from app.models.gathering import Gatherer


def ask(*requests):
    """What each request got, and the sizes of the passes."""
    passes, gather = [], Gatherer(lambda values, rows: values[rows])

    async def double(rows):
        passes.append(len(rows))
        if (rows < 0).any():
            raise ValueError
        return 2 * rows

    async def together():
        calls = (gather(double, np.array(rows)) for rows in requests)
        return await asyncio.gather(*calls, return_exceptions=True)

    return [
        r.tolist() if isinstance(r, np.ndarray) else type(r) for r in asyncio.run(together())
    ], passes


def test_small_requests_share_a_pass_and_each_gets_its_own_rows():
    assert ask([1], [2, 3], [0] * 9, [4]) == ([[2], [4, 6], [0] * 9, [8]], [9, 4])


def test_one_requests_fault_fails_no_other():
    assert ask([1], [-1], [3])[0] == [[2], ValueError, [6]]
    assert ask([-1], [2])[0] == [ValueError, [4]]
