"""In the worker's child: adapting a job's summaries, and the blobs that come of it."""

from dataclasses import dataclass

import numpy as np

from app.compile.readout import compile_readout
from app.errors import Invalid, quoted
from app.methods.adaptation import Adaptation, Labels, Spectra, adapt
from app.methods.arrays import Indices, Matrix
from app.methods.selection import Trial
from app.models import catalogue
from app.models.manifest import ADAPTED, GraphManifest
from app.models.references import Reference
from app.models.summary_file import SummaryFile
from app.storage.npz import pack_arrays
from app.storage.store import Store
from app.transfer.calls import Called
from app.transfer.plan import Plan
from app.transfer.rows import Rows

# Spectra whose deviation is this many times the sources', or as many times less, are not like them.
OTHER_UNITS = 5


@dataclass(frozen=True)
class Adapted:
    found: Adaptation
    spectra: Spectra
    labels: Labels | None
    target: str
    """What the summaries call it."""

    @property
    def trial(self) -> Trial:
        assert self.found.trial, "It has no labels."
        return self.found.trial

    @property
    def differs_by_domain(self) -> bool:
        return bool(np.ptp(self.found.chosen.line.offsets))

    def graph(self, *, by_domain: bool) -> bytes:
        chosen = self.found.chosen
        readout = chosen.coordinates.readout(chosen.line.weights[:, None], chosen.line.offsets)
        return compile_readout(readout, by_domain=by_domain)

    def components(self) -> bytes:
        """The arrays of a `Readout`."""
        readout = self.found.tca.components()
        return pack_arrays(**{name: a for name, a in vars(readout).items() if a is not None})


def adapt_summaries(store: Store, plan: Plan, rows: Matrix, labels: Labels | None) -> Adapted:
    """`rows` have the plan's first `adapted_width` columns, and those with `labels` come first."""
    entries = (catalogue.find(store, Reference.parse(source.model)) for source in plan.sources)
    files = [SummaryFile.unpack(entry.read(store, "summary")) for entry in entries]
    domain = rows[:, -1].astype(int) if plan.domain else np.zeros(len(rows), int)
    spectra = Spectra(rows[:, : len(files[0].columns)], domain)
    found = adapt(
        [file.summary for file in files],
        spectra,
        labels,
        forced=None if plan.adaptation in ("auto", "none") else plan.adaptation,
        components=plan.components,
        rescale=plan.source_scale == "auto",
    )
    _refuse_other_units(found, plan, domain[: len(labels.y) if labels else 0])
    return Adapted(found, spectra, labels, files[0].target)


def _refuse_other_units(found: Adaptation, plan: Plan, labelled: Indices) -> None:
    """Only labels can set the scale of a domain's predictions."""
    domains = found.each["pooled"].coordinates.domains
    usual = np.mean([source.variance for source in domains.sources])
    for at, target in enumerate(domains.targets):
        ratio = np.sqrt(target.variance / usual)
        if at not in labelled and not 1 / OTHER_UNITS < ratio < OTHER_UNITS:
            whose = f"The spectra of {quoted(plan.domains[at])}" if plan.domain else "The spectra"
            raise Invalid(
                "other_units",
                f"{whose} vary {ratio:.3g} times as much as the sources'. They are in other units, "
                "or some are faulty, or the samples are not alike. Convert or remove them, or send "
                "labelled rows.",
            )


def as_called(adapted: Adapted, plan: Plan, rows: Rows) -> Called:
    """The adapted model as the job's one source, with each row predicted without its fold."""
    width, manifest = plan.adapted_width, GraphManifest(columns=plan.columns[: plan.adapted_width])
    return Called(
        ADAPTED, manifest.names, manifest, rows.rows[:, :width], adapted.trial.winner, None
    )
