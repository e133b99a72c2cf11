"""What a report warns of: signs that the table or a source is not what the user thinks."""

from collections.abc import Iterator, Sequence

import numpy as np

from app.errors import listed, quoted
from app.methods.arrays import Matrix
from app.methods.encoding import Encoding
from app.methods.scaling import Standardiser, spread_of
from app.methods.transfer import Transfer
from app.models.manifest import OneGraph
from app.tables.columns import unlisted_in, with_names
from app.tables.headers import locate
from app.transfer.calls import Called
from app.transfer.plan import Plan
from app.transfer.report import Caution, Grouping
from app.transfer.rows import Rows

# A column that is this closely correlated with the target, in value or in rank, gives it away.
GIVEAWAY = 0.998
# Fewer distinct values than this can agree so closely by chance.
GIVEAWAY_VALUES = 8
# A column is far from a source's scaler at this many of its spreads, or this ratio of spreads.
FAR, RATIO = 4, 30
MOST_NAMED = 5


def cautions(
    plan: Plan, rows: Rows, grouping: Grouping, called: Sequence[Called], found: Transfer
) -> Iterator[Caution]:
    if names := _giveaways(plan, rows):
        yield Caution(
            code="target_leak",
            detail=f"The target can be read almost exactly from {listed(names)}. If that is "
            "derived from the target, or is not known before measuring, leave it out. If it is "
            "simply the target's main cause, all is well.",
        )
    for source in called:
        yield from _far_from_scaler(source)
        places = locate(source.columns, plan.names)
        theirs = with_names(source.manifest.columns, source.columns)
        ours = [plan.columns[at] for at in places]
        if unknown := unlisted_in(theirs, rows.rows[:, places], ours):
            yield Caution(
                code="unknown_to_source",
                detail=f"{source.model} was not fitted on {'; '.join(unknown[:MOST_NAMED])}. "
                "Check that the table spells them as the source does.",
            )
    for source, guarded in zip(called, found.search.sample.sources.T, strict=True):
        if wild := [str(row + 1) for row in rows.positions[source.predictions != guarded]]:
            yield Caution(
                code="source_exploded",
                detail=f"{source.model} gives implausible values on rows {listed(wild, str)}. "
                "There, and on any such new row, an estimate from the features stands in for it.",
            )
        if not spread_of(guarded):
            yield Caution(
                code="source_constant",
                detail=f"{source.model} gives {guarded[0]:g} for every row. Check that the "
                "table's columns are in its units.",
            )
    if np.any(found.slips):
        slips = [
            f"{rows.positions[row] + 1} ({rows.target[row]:g})"
            for row in np.flatnonzero(found.slips)
        ]
        yield Caution(
            code="target_outlier",
            detail=f"The target in rows {listed(slips, str)} is far from all others, and nothing "
            "predicts it. It was drawn in to their range for fitting, but counts in full in the "
            "errors. Correct it or, if it is real, measure it again: one that repeats is kept.",
        )
    if grouping.ignored:
        yield Caution(
            code="too_few_groups",
            detail=f"Grouping by {' or '.join(grouping.ignored)} would leave too few samples to "
            "hold out, so it was not done. If such rows are replicates, the errors and intervals "
            "are too hopeful for a new sample.",
        )


def _filled(rows: Matrix) -> Matrix:
    return Encoding.fit(rows, dict.fromkeys(range(rows.shape[1]), False)).apply(rows)


def _giveaways(plan: Plan, rows: Rows) -> list[str]:
    if len(np.unique(rows.target)) < GIVEAWAY_VALUES:
        return []
    values = np.c_[_filled(rows.rows), rows.target]
    ordered = np.sort(values, axis=0)
    ranks = np.transpose([np.searchsorted(*pair) for pair in zip(ordered.T, values.T, strict=True)])
    scaled = (Standardiser.fit(form).apply(form) for form in (values, ranks.astype(float)))
    by_value, by_rank = (np.abs(z[:, -1] @ z[:, :-1]) / len(z) for z in scaled)
    # Against a lone column, any clean rising curve keeps the ranks.
    closest = np.maximum(by_value, by_rank * (np.count_nonzero(spread_of(values[:, :-1])) > 1))
    return [plan.names[at] for at in np.flatnonzero(closest > GIVEAWAY)]


def _far_from_scaler(source: Called) -> Iterator[Caution]:
    if not isinstance(source.manifest, OneGraph) or not source.manifest.usual:
        return
    x = _filled(source.rows)
    middles, spreads, far = np.median(x, axis=0), x.std(axis=0), []
    for at, usual in source.manifest.usual.items():
        if np.isnan(source.rows[:, at]).all():
            continue
        distance = abs(middles[at] - usual.centre) / usual.spread
        # Values in larger units shrink towards 0, which may be only a few spreads away.
        shrunk = abs(middles[at]) + spreads[at] < abs(usual.centre) / RATIO and distance > 1
        if distance > FAR or spreads[at] > RATIO * usual.spread or (shrunk and spreads[at]):
            far.append(
                f"{quoted(source.columns[at])} is about {middles[at]:.4g} ± {spreads[at]:.2g} "
                f"here, and was {usual.centre:.4g} ± {usual.spread:.2g}"
            )
    if far:
        more = f"; and {len(far) - MOST_NAMED} more" if len(far) > MOST_NAMED else ""
        yield Caution(
            code="far_from_source",
            detail=f"Some columns lie far from what {source.model} was fitted on: "
            f"{'; '.join(far[:MOST_NAMED])}{more}. Check their units.",
        )
