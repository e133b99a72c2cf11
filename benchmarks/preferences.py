"""Questions that simulated listeners need for equal accuracy, and the time of each call."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import kendalltau
from sklearn.linear_model import LogisticRegression

from tests.preferences.studies import Study, start
from tests.service import Service, serve, table

FEATURES, SEEDS, NEW, CHOSEN = [f"gain{at}" for at in range(8)], range(1, 6), 30, (5, 10)
AT_RANDOM = 5, 10, 15, 20, 30, 40, 50, 60, 80, 100, 140


class Listeners:
    """Their tastes differ mostly in three directions, and their choices are logit."""

    def __init__(self, seed: int, people: int, items: int) -> None:
        rng = self.rng = np.random.default_rng(seed)
        settings = rng.normal(size=(items, len(FEATURES)))
        mean, *factors = 0.6 * rng.normal(size=(4, len(FEATURES)))
        tastes = mean + rng.normal(size=(people, 3)) @ factors
        self.utilities = (tastes + 0.2 * rng.normal(size=tastes.shape)) @ settings.T
        self.items = pd.DataFrame(settings, columns=FEATURES).rename_axis("item").reset_index()

    def start(self, service: Service, name: str, utility: str = "linear") -> Study:
        return start(service, name, features=FEATURES, items=table(self.items), utility=utility)

    def answers(self, asked: list[tuple[int, int, NDArray[np.int64]]]) -> pd.DataFrame:
        rows = []
        for person, question, shown in asked:
            best = np.argmax(self.utilities[person, shown] + self.rng.gumbel(size=len(shown)))
            rows += [(person, question, item, int(at == best)) for at, item in enumerate(shown)]
        return pd.DataFrame(rows, columns=["participant", "question", "item", "chosen"])

    def at_random(self, people: range, questions: range) -> pd.DataFrame:
        pairs = iter(lambda: self.rng.choice(len(self.items), 2, replace=False).tolist(), None)
        return self.answers([(p, q, np.array(next(pairs))) for p in people for q in questions])

    def accuracy(self, study: Study, people: range) -> float:
        """The share of pairs of items that the ranking has in the right order."""
        orders = [[int(one["item"]) for one in study.ranking(p, limit=1000)] for p in people]
        truths = [-self.utilities[p, order] for p, order in zip(people, orders, strict=True)]
        return float(np.mean([(1 + kendalltau(u, range(len(u))).statistic) / 2 for u in truths]))


def pooled_logit(answers: pd.DataFrame, items: pd.DataFrame) -> LogisticRegression:
    """One model for all people, on the differences within pairs."""
    rows = items.set_index("item").loc[answers.item].to_numpy()
    return LogisticRegression(fit_intercept=False).fit(rows[::2] - rows[1::2], answers.chosen[::2])


def curves(service: Service, seed: int) -> list[float]:
    """Accuracy after each count of chosen questions, and then of random ones with each prior."""
    crowd, new, found = Listeners(seed, 60 + NEW, 200), range(60, 60 + NEW), []
    learnt, flat = crowd.start(service, f"learnt{seed}"), crowd.start(service, f"flat{seed}")
    learnt.answer(crowd.at_random(range(60), range(30))).fit()
    for count in range(1, max(CHOSEN) + 1):
        asked = [(p, count, np.array(learnt.next(p)["items"], int)) for p in new]
        learnt.answer(crowd.answers(asked))
        found += [crowd.accuracy(learnt, new)] if count in CHOSEN else []
    heir = start(
        service, f"heir{seed}", features=None, items=table(crowd.items), prior=f"learnt{seed}"
    )
    for study in heir, flat:
        for done, count in zip((0, *AT_RANDOM), AT_RANDOM, strict=False):
            found.append(
                crowd.accuracy(study.answer(crowd.at_random(new, range(done, count))), new)
            )
    return found


def milliseconds(call: Callable[[int], object], times: int = 1) -> float:
    def once(at: int) -> float:
        begun = time.perf_counter()
        call(at)
        return 1000 * (time.perf_counter() - begun)

    return float(np.median([once(at) for at in range(times)]))


def timings(service: Service, utility: str) -> dict[str, float]:
    crowd = Listeners(0, 1000, 1000)
    study, rows = crowd.start(service, utility, utility), crowd.at_random(range(1000), range(15))
    file, more = (
        rows.to_csv(index=False),
        [crowd.at_random(range(1), range(n, n + 1)) for n in range(15, 45)],
    )
    ranges = dict.fromkeys(FEATURES, (-2, 2))
    found = {
        "15,000 answers": milliseconds(lambda _: service.post_file(f"{study.path}/answers", file)),
        "fit": milliseconds(lambda _: study.fit()),
        "one answer": milliseconds(lambda at: study.answer(more[at]), 30),
        "next": milliseconds(study.next, 30),
        "next, of 5": milliseconds(lambda at: study.next(at, alternatives=5), 30),
        "ranking": milliseconds(study.ranking, 30),
    }
    ranged = start(service, f"r-{utility}", features=None, items=None, ranges=ranges, prior=utility)
    return found | {"next, in ranges": milliseconds(ranged.next, 30)}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, serve(Path(folder)) as service:
        means = np.mean([curves(service, seed) for seed in SEEDS], axis=0)
        chosen, (learnt, flat) = means[: len(CHOSEN)], np.split(means[len(CHOSEN) :], 2)
        for count, level in zip(CHOSEN, chosen, strict=True):
            needs = [np.interp(level, curve, AT_RANDOM) for curve in (learnt, flat)]
            print(
                f"{level:.1%} of pairs right: {count} chosen questions; at random {needs[0]:.0f} "
                f"with the learnt prior, {needs[1]:.0f} with a flat one ({needs[1] / count:.1f}x)"
            )
        print(
            pd.DataFrame({u: timings(service, u) for u in ("linear", "quadratic", "rbf")}).round(1)
        )


if __name__ == "__main__":
    main()
