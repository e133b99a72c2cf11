"""Runs in a child process: turns an uploaded summary into a source."""

import hashlib

from app.compile.readout import compile_readout
from app.methods.adaptation import calibration
from app.models.manifest import SummaryManifest
from app.models.summary_file import SummaryFile
from app.tables.columns import number_columns


def compile_summary(file: SummaryFile) -> tuple[SummaryManifest, bytes]:
    """The manifest, still without blobs, and the graph of its own calibration."""
    summary = file.summary
    frequencies = summary.frequencies
    manifest = SummaryManifest(
        columns=number_columns(file.columns),
        target=file.target,
        origin=f"A summary of {summary.linear.count:,} rows along {summary.directions} "
        f"directions, with {summary.preparation}",
        preparation=summary.preparation,
        rbf=None if frequencies is None else hashlib.sha256(frequencies.tobytes()).hexdigest(),
    )
    return manifest, compile_readout(calibration(summary))
