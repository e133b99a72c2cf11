"""Made-up listeners, who each like a hearing aid best near some setting of their own."""

from itertools import product
from typing import Any

import numpy as np

FEATURES = {"gain": (6, 12, 18, 24, 30), "treble": (-6, -2, 2, 6), "noise_cut": (0, 4, 8)}
PEOPLE, QUESTIONS = 40, 15
Rows = list[dict[str, Any]]


def make() -> tuple[Rows, Rows]:
    """The catalogue, and the answers."""
    rng, settings = np.random.default_rng(0), np.array(list(product(*FEATURES.values())), float)
    items = [
        {"item": f"s{at + 1}", **dict(zip(FEATURES, setting, strict=True))}
        for at, setting in enumerate(settings.tolist())
    ]
    z, answers = (settings - settings.mean(axis=0)) / settings.std(axis=0), []
    for person in range(1, PEOPLE + 1):
        ideal = rng.normal() * np.array([0.7, 0.6, -0.3]) + rng.normal(0, 0.25, len(FEATURES))
        utilities = -1.5 * ((z - ideal) ** 2).sum(axis=1)
        for question in range(1, QUESTIONS + 1):
            pair = rng.choice(len(z), 2, replace=False)
            chosen = pair[np.argmax(utilities[pair] + rng.gumbel(size=2))]
            row = {"participant": f"listener-{person}", "question": question}
            answers += [
                row | {"item": items[at]["item"], "chosen": int(at == chosen)} for at in pair
            ]
    return items, answers
