"""Choosing one of a model's outputs."""

from collections.abc import Mapping

from app.errors import Invalid, listed, quoted


def choose_output(widths: Mapping[str, int], output: str | None) -> tuple[str, int]:
    """The array and the column in it. `widths` has each array's number of columns."""
    known = {
        name if width == 1 and name else f"{name}:{at}" if len(widths) > 1 else str(at): (name, at)
        for name, width in widths.items()
        for at in range(width)
    }
    if output in known:
        return known[output]
    if output is None and len(known) == 1:
        return next(iter(known.values()))
    fault = f"has {len(known)} outputs" if output is None else f"has no output {quoted(output)}"
    raise Invalid(
        "output_needed", f"The model {fault}. Give one of {listed(list(known))} as `output`."
    )
