"""The .npz file of a summary. Every later release must read what this one writes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, Field

from app.errors import Invalid, quoted
from app.methods.arrays import LARGEST
from app.methods.moments import Labelled
from app.methods.spaces import Preparation
from app.methods.summary import FEWEST_SAMPLES, MOST_FREQUENCIES, Summary, allowed_directions
from app.storage.npz import pack_arrays, unpack_arrays

HEADING = "taurho_summary"
# A zip file names its first member from its 31st byte.
START = re.compile(rb"PK\x03\x04.{26}" + HEADING.encode(), re.DOTALL)


class Heading(BaseModel, frozen=True, extra="forbid"):
    format: Literal[1] = 1
    columns: list[str] = Field(min_length=1)
    target: str
    preparation: Preparation


@dataclass(frozen=True)
class SummaryFile:
    columns: list[str]
    target: str
    summary: Summary

    def pack(self) -> bytes:
        summary = self.summary
        heading = Heading(columns=self.columns, target=self.target, preparation=summary.preparation)
        arrays: dict[str, Any] = {HEADING: heading.model_dump_json().encode()}
        arrays["scale"] = summary.scale
        for kernel, moments in summary.kernels.items():
            arrays |= {f"{kernel}.{k}": v for k, v in vars(moments).items()}
        if summary.rbf:
            arrays["frequencies"] = summary.frequencies
        return pack_arrays(**arrays)

    @classmethod
    def unpack(cls, content: bytes) -> Self:
        """Refuses one that is damaged, or that holds more than a summary may."""
        try:
            _require(bool(START.match(content)), "it does not begin as one")
            arrays = unpack_arrays(content)
            heading = Heading.model_validate_json(arrays[HEADING].item())
            summary = _summary(arrays, heading)
        except MemoryError:
            raise
        except Exception as error:
            raise Invalid(
                "corrupt_model",
                f"The file is no sound summary: {quoted(str(error), 200)}. Make it again with "
                "`taurho summarize`.",
            ) from error
        if summary.directions > allowed_directions(summary.linear.count):
            raise Invalid(
                "holds_training_data",
                f"The summary keeps {summary.directions} directions of {summary.linear.count} "
                "rows, which could give the rows away. Make it with `taurho summarize`.",
            )
        return cls(heading.columns, heading.target, summary)


def _summary(arrays: Mapping[str, Any], heading: Heading) -> Summary:
    width, preparation = len(heading.columns), heading.preparation
    _require(len(set(heading.columns)) == width, "a column is named twice")
    _require((preparation.window or 0) <= width, "its window is wider than its spectra")
    scale, linear = _numbers(arrays, "scale", (width,)), _moments(arrays, "linear", width)
    _require(scale.min() > 0, "a scale is not positive")
    if "frequencies" not in arrays:
        return Summary(preparation, scale, linear)
    count = min(arrays["frequencies"].shape[-1], MOST_FREQUENCIES)
    frequencies = _numbers(arrays, "frequencies", (width, count))
    return Summary(preparation, scale, linear, frequencies, _moments(arrays, "rbf", 2 * count))


def _moments(arrays: Mapping[str, Any], kernel: str, width: int) -> Labelled:
    kept = len(arrays[f"{kernel}.response"])
    shapes = {"mean": (width,), "factor": (kept, width), "response": (kept,)}
    values = {
        field.name: _numbers(arrays, f"{kernel}.{field.name}", shapes.get(field.name, ()))[()]
        for field in fields(Labelled)
    }
    moments = Labelled(count=int(values.pop("count")), **values)
    _require(FEWEST_SAMPLES <= moments.count < 1e12, "its count of rows is out of range")
    is_sound = min(moments.penalty, moments.variance - moments.rest) > 0
    _require(is_sound and min(moments.rest, moments.target_variance) >= 0, "a variance is negative")
    return moments


def _numbers(arrays: Mapping[str, Any], name: str, shape: tuple[int, ...]) -> Any:
    values = arrays[name].astype(float, casting="same_kind")
    _require(values.shape == shape, f"{name} has the wrong shape")
    largest = LARGEST if shape else LARGEST**2.5
    _require(bool((np.abs(values) <= largest).all()), f"{name} is not finite")
    return values


def _require(holds: bool, fault: str) -> None:
    if not holds:
        raise ValueError(fault)
