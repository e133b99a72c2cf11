"""Whether a job adapts its sources, and whether they and its options allow that."""

from collections.abc import Sequence

from app.errors import Invalid, listed, quoted
from app.models.catalogue import Entry
from app.models.manifest import SummaryManifest
from app.tables.grids import as_wavelength, described
from app.tables.headers import loosely
from app.transfer.schemas import Submission, TransferForm

MOST_SUMMARIES = 20
LIKE = "Make one with `taurho summarize --like` the other."


def to_adapt(entries: Sequence[Entry], request: Submission) -> SummaryManifest | None:
    """The first source, if all are summaries and are to be adapted."""
    found = {str(e.reference): m for e in entries if isinstance(m := e.manifest, SummaryManifest)}
    if not found or len(found) < len(entries) or request.adaptation == "none":
        _refuse_adapting(request)
        return None
    if len(found) > MOST_SUMMARIES:
        raise Invalid("too_many_sources", f"A job combines at most {MOST_SUMMARIES} summaries.")
    (first, ours), *others = found.items()
    for other, theirs in others:
        if difference := _difference(ours, theirs):
            raise Invalid(
                "summaries_differ", f"{first} and {other} cannot be combined. {difference}"
            )
    mapped = {manifest.rbf: name for name, manifest in found.items()}
    if len(maps := [name for digest, name in mapped.items() if digest]) > 1:
        raise Invalid(
            "summaries_differ",
            f"{maps[0]} and {maps[1]} cannot be combined. They have different RBF maps. {LIKE}",
        )
    if request.adaptation == "tca_rbf" and None in mapped:
        raise Invalid(
            "invalid_adaptation",
            f"{mapped[None]} has no RBF map. Make it with `taurho summarize --kernel rbf`.",
        )
    return ours


def _refuse_adapting(request: Submission) -> None:
    given = {
        "unlabelled": request.unlabelled is not None,
        "unlabelled_sheet": request.unlabelled_sheet,
        "same_population": request.same_population,
        "domain": request.domain,
        "components": request.components,
        "adaptation": request.adaptation not in ("auto", "none"),
    }
    for field in filter(given.get, given):
        raise Invalid(
            "summaries_needed",
            f"`{field}` is for adapting summaries: every source must be one, made with `taurho "
            "summarize` and named in `sources`, and `adaptation` must not be `none`.",
        )
    table = "file" if isinstance(request, TransferForm) else "data"
    for field, value in {table: request.data, "target": request.target}.items():
        if value is None:
            raise Invalid("invalid_request", f"`{field}`: Field required.")


def _difference(ours: SummaryManifest, theirs: SummaryManifest) -> str | None:
    both = ours, theirs
    one, other = ([as_wavelength(name) or loosely(name) for name in m.names] for m in both)
    if one != other:
        these, those = (described(m.names) or listed(m.names) for m in both)
        return f"Their columns differ: {these}, against {those}. {LIKE}"
    if ours.preparation != theirs.preparation:
        return f"One has {ours.preparation}, and the other {theirs.preparation}. {LIKE}"
    if loosely(ours.target or "") != loosely(theirs.target or ""):
        return (
            f"One predicts {quoted(ours.target)}, and the other {quoted(theirs.target)}. If that "
            f"is one quantity: {LIKE} If not, set `adaptation` to `none` to use them as they are."
        )
    return None
