"""Runs in a child process: turns an uploaded file into a verified graph."""

from typing import Any

from app.compile.compiled import WAY_OUT, Compiled, Predict, Wishes
from app.compile.formats import format_of
from app.errors import Invalid, quoted
from app.memory import cap_memory
from app.models import summary_file
from app.models.graph import GraphModel
from app.models.manifest import GraphManifest, OneGraph, Usual
from app.settings import MB, Settings
from app.sources.summary import compile_summary

# Compiling and verifying hold a model in several forms at once.
COPIES = 6


def compile_upload(content: bytes, wishes: dict[str, Any], settings: Settings) -> list[bytes]:
    """The manifest, still without blobs; why it needs a `check`, if it does; the graph; and a
    summary's moments."""
    manifest: OneGraph
    try:
        if summary_file.START.match(content):
            cap_memory(settings.max_unpacked_mb * MB)
            file = summary_file.SummaryFile.unpack(content)
            (manifest, graph), why_untried, moments = compile_summary(file), "", file.pack()
        else:
            compiled = _compile(content, Wishes(**wishes), settings)
            manifest, graph, why_untried, moments = (
                _described(compiled),
                compiled.graph,
                compiled.why_untried or "",
                b"",
            )
    except Invalid:
        raise
    except MemoryError as error:
        limit = settings.limit("max_unpacked_mb")
        raise Invalid("model_too_large", f"Unpacked, the model's MB are past {limit}.") from error
    except Exception as error:
        raise Invalid(
            "corrupt_model",
            f"The model does not work here: {quoted(error, 300)}. It is damaged, or from a release "
            f"that is too old or too new. {WAY_OUT}",
        ) from error
    if (width := len(manifest.columns)) > settings.max_columns:
        limit = settings.limit("max_columns")
        raise Invalid("too_many_columns", f"The model has {width:,} columns, past {limit}.")
    return [manifest.model_dump_json().encode(), why_untried.encode(), graph, moments]


def _compile(content: bytes, wishes: Wishes, settings: Settings) -> Compiled:
    form = format_of(content)
    cap_memory(settings.max_unpacked_mb * MB)
    opened = form.open_file(content)
    cap_memory(COPIES * settings.max_unpacked_mb * MB)
    return form.compile_file(opened, wishes, _load)


def _described(compiled: Compiled) -> GraphManifest:
    return GraphManifest(
        columns=compiled.columns,
        named=compiled.named,
        origin=compiled.origin,
        notes=compiled.notes,
        usual={at: Usual(centre=one[0], spread=one[1]) for at, one in compiled.usual.items()},
        batch_rows=compiled.batch_rows,
        holds_rows=compiled.holds_rows,
        foreign=compiled.foreign,
    )


def _load(graph: bytes, batch_rows: int) -> Predict:
    return GraphModel(graph, batch_rows, foreign=True).run
