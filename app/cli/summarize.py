"""`taurho summarize`, which needs no service and no store."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.context import in_a_line, read_settings
from app.errors import Invalid, listed, quoted

if TYPE_CHECKING:
    from app.sources.summarising import Outcome

WINDOW = 15


class Kernel(StrEnum):
    linear = "linear"
    rbf = "rbf"


def summarize(
    table: Annotated[Path, typer.Argument(help="Labelled rows, as CSV, a workbook or Parquet.")],
    *,
    target: Annotated[str, typer.Option(help="The column of reference values.")],
    output: Annotated[Path, typer.Option(help="The file to write, such as bench.npz.")],
    snv: Annotated[bool, typer.Option("--snv", help="Normalise each spectrum.")] = False,
    derivative: Annotated[
        int, typer.Option(min=0, max=2, help="Take this Savitzky-Golay derivative.")
    ] = 0,
    window: Annotated[
        int | None,
        typer.Option(min=3, help=f"Its odd number of points, by default {WINDOW}. Alone, smooths."),
    ] = None,
    kernel: Annotated[
        Kernel | None, typer.Option(help="`rbf` adds that kernel to `linear`.")
    ] = None,
    like: Annotated[
        Path | None, typer.Option(help="Take this summary's columns, options and RBF map.")
    ] = None,
    include: Annotated[list[str] | None, typer.Option(help="One more column to use.")] = None,
    exclude: Annotated[list[str] | None, typer.Option(help="A column to leave out.")] = None,
    group: Annotated[str | None, typer.Option(help="A column that marks replicates.")] = None,
    sheet: Annotated[str | None, typer.Option(help="By default, the one with the target.")] = None,
    missing_value: Annotated[list[str] | None, typer.Option(help="A code for no value.")] = None,
    real_value: Annotated[
        list[float] | None, typer.Option(help="A number, such as -999, that was measured.")
    ] = None,
) -> None:
    """Turn labelled rows into a summary, which can be registered as a source in their place."""
    from app.methods.spaces import Preparation
    from app.models import summary_file
    from app.sources.summarising import Order, summarise

    settings = read_settings()
    if like and (snv or derivative or window or kernel or include or exclude):
        sys.exit("--like takes the columns and all options for spectra from the other summary.")
    if window and not window % 2:
        sys.exit("--window is an odd number.")
    with in_a_line():
        if output.exists():
            with output.open("rb") as old:
                if not summary_file.START.match(old.read(100)):
                    sys.exit(f"{output} exists, and is no summary. Name another --output.")
        other = summary_file.SummaryFile.unpack(like.read_bytes()) if like else None
        window = window or (WINDOW if derivative else None)
        own = Preparation(snv=snv, window=window, derivative=derivative)
        order = Order(
            target=target,
            preparation=other.summary.preparation if other else own,
            rbf=kernel == Kernel.rbf,
            like=other,
            include=include or (),
            exclude=exclude or (),
            group=group,
            sheet=sheet,
            missing_values=missing_value or (),
            real_values=real_value or (),
        )
        try:
            with table.open("rb") as file:
                outcome = summarise(file, order, settings)
        except Invalid as refusal:
            sys.exit(_in_flags(refusal))
        output.write_bytes(outcome.file.pack())
    print(_told(outcome, output))


def _in_flags(refusal: Invalid) -> str:
    """The table's reader speaks of the API's fields."""
    text = refusal.detail.replace(" `rename` maps headers.", "")
    for field in "missing_values", "real_values", "sheet":
        text = text.replace(f"`{field}`", f"--{field.replace('_', '-').removesuffix('s')}")
    is_of_a_column = refusal.code in ("not_a_number", "missing_value")
    return f"{text} --exclude leaves a column out." if is_of_a_column else text


def _told(outcome: "Outcome", output: Path) -> str:
    from app.tables.grids import described

    names, summary = outcome.file.columns, outcome.file.summary
    lines = [
        f"{output} summarises {summary.linear.count:,} rows along {summary.directions} directions.",
        f"It predicts {quoted(outcome.file.target)} from {described(names) or listed(names)}, "
        f"with {summary.preparation}.",
    ]
    if outcome.columns_left_out:
        lines.append(f"Columns left out: {listed(outcome.columns_left_out)}.")
    if outcome.rows_without_target:
        lines.append(f"Rows left out for want of a target: {outcome.rows_without_target:,}.")
    return "\n".join(lines)
