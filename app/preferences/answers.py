"""Answers' rows in the database. Posteriors are worked out from them at each call."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import sqlalchemy as sa

from app.errors import Conflict, Invalid, NotFound, quoted
from app.methods.arrays import Matrix
from app.methods.choices.answers import Answers
from app.preferences import studies
from app.preferences.schemas import Participant, Receipt
from app.preferences.study import Study
from app.settings import Settings
from app.storage.store import Store
from app.storage.tables import answers, now

STORED_AS = "<f8"
NAMES_AT_ONCE = 500


class Answer(NamedTuple):
    participant: str
    question: str
    chosen: int
    """Its position among the alternatives."""
    items: list[str] | None
    features: bytes
    """Those of each alternative in turn."""

    def size(self, study: Study) -> int:
        return len(self.features) // (8 * len(study.design.features))

    def rows(self, study: Study) -> Matrix:
        return np.frombuffer(self.features, STORED_AS).reshape(-1, len(study.design.features))

    def repeats(self, other: Self, study: Study) -> bool:
        """The order of the alternatives does not count."""

        def content(answer: Answer) -> tuple[object, object]:
            rows = answer.rows(study).tolist()
            shown: list[Any] = (self.items and other.items and answer.items) or rows
            return shown[answer.chosen], sorted(shown)

        return content(self) == content(other)


def add(store: Store, study: Study, sent: Sequence[Answer], settings: Settings) -> Receipt:
    """All of them, or none."""
    people = list({answer.participant for answer in sent})
    with store.engine.begin() as connection:
        studies.take_turn(connection, study)
        stored = {
            answer[:2]: answer
            for start in range(0, len(people), NAMES_AT_ONCE)
            for answer in _read(connection, _of(study, people[start : start + NAMES_AT_ONCE]))
        }
        for answer in sent:
            if (first := stored.get(answer[:2])) and not answer.repeats(first, study):
                raise Conflict(
                    "answer_differs",
                    f"Participant {quoted(answer.participant)} has answered question "
                    f"{quoted(answer.question)} already, with other alternatives or another "
                    "choice. Give a new question a new id. Nothing was stored.",
                )
        if new := [answer for answer in sent if answer[:2] not in stored]:
            _check_counts([*stored.values(), *new], study, settings)
            shared = {"study": study.id, "created_at": now()}
            connection.execute(answers.insert(), [answer._asdict() | shared for answer in new])
    return Receipt(stored=len(new), repeated=len(sent) - len(new), participants=len(people))


def _check_counts(every: Iterable[Answer], study: Study, settings: Settings) -> None:
    counts = Counter[str]()
    for answer in every:
        counts[answer.participant] += answer.size(study)
    ((participant, count),) = counts.most_common(1)
    if count > settings.max_participant_rows:
        raise Invalid(
            "too_many_answers",
            f"The answers of {quoted(participant)} would have {count:,} alternatives in all, and "
            f"the limit is {settings.limit('max_participant_rows')}.",
        )


def _of(study: Study, people: Sequence[str] | None) -> sa.Select[Any]:
    query = sa.select(*answers.c[Answer._fields]).where(answers.c.study == study.id)
    if people is not None:
        query = query.where(answers.c.participant.in_(people))
    return query.order_by(answers.c.id)


def _read(connection: sa.Connection, query: sa.Select[Any]) -> list[Answer]:
    return list(map(Answer._make, connection.execute(query)))


def read(
    store: Store, study: Study, participant: str | None, limit: int | None = None, offset: int = 0
) -> list[Answer]:
    """Oldest first; everyone's, without a `participant`."""
    query = _of(study, None if participant is None else [participant])
    with store.engine.connect() as connection:
        return _read(connection, query.limit(limit).offset(offset or None))


def as_arrays(given: Sequence[Answer], study: Study) -> Answers:
    numbers: dict[str, int] = {}
    given = sorted(given, key=lambda answer: numbers.setdefault(answer.participant, len(numbers)))
    width = len(study.design.features)
    rows = np.frombuffer(b"".join(answer.features for answer in given), STORED_AS)
    sizes = [answer.size(study) for answer in given]
    chosen, people = [a.chosen for a in given], [numbers[a.participant] for a in given]
    return Answers(rows.reshape(-1, width), *np.array([sizes, chosen, people], np.int64))


def participants(store: Store, study: Study, limit: int, offset: int = 0) -> list[Participant]:
    """In the order of their first answers."""
    last = sa.func.max(answers.c.created_at).label("answered_at")
    query = sa.select(answers.c.participant, sa.func.count().label("answers"), last)
    query = query.where(answers.c.study == study.id).group_by(answers.c.participant)
    query = query.order_by(sa.func.min(answers.c.id)).limit(limit).offset(offset)
    with store.engine.connect() as connection:
        return [Participant(**row._mapping) for row in connection.execute(query)]


def delete(store: Store, study: Study, participant: str) -> None:
    theirs = answers.c.study == study.id, answers.c.participant == participant
    with store.engine.begin() as connection:
        studies.take_turn(connection, study)
        if not connection.execute(answers.delete().where(*theirs)).rowcount:
            raise NotFound(
                "unknown_participant", f"The study has no answer of {quoted(participant)}."
            )
    store.scrub()
