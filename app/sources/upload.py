"""Runs in a child process: turns an uploaded file into a verified graph."""

import math
import resource
import sys
from pathlib import Path

import sklearn

from app.compile import estimator
from app.compile.estimators.rules import WAY_OUT, usual, walk
from app.compile.unpickle import unpickle
from app.errors import Invalid, quoted
from app.models.graph import GraphModel
from app.models.manifest import GraphManifest, Usual, unnamed_columns
from app.settings import MB, Settings
from app.tables.columns import number_columns

# Compiling and verifying hold a model in several forms at once.
COPIES = 6


def compile_upload(content: bytes, settings: Settings) -> list[bytes]:
    """The manifest, still without blobs, and the graph."""
    try:
        _cap_memory(settings.max_unpacked_mb * MB)
        model, release = unpickle(content)
        _cap_memory(COPIES * settings.max_unpacked_mb * MB)
        graph = estimator.compile_estimator(model)
        if (width := estimator.width(model)) > settings.max_columns:
            limit = settings.limit("max_columns")
            raise Invalid("too_many_columns", f"The model has {width:,} columns, past {limit}.")
        estimator.verify(model, GraphModel(graph).run)
        names = estimator.feature_names(model)
        classes = ", ".join(dict.fromkeys(type(part).__name__ for part in walk(model)))
        manifest = GraphManifest(
            columns=number_columns(names) if names else unnamed_columns(width),
            named=bool(names),
            origin=f"{classes} (scikit-learn {release})",
            notes=estimator.notes(model),
            usual={
                at: Usual(centre=centre, spread=spread)
                for at, (centre, spread) in enumerate(zip(*usual(model) or (), strict=True))
                if 0 < spread < math.inf
            },
        )
    except Invalid:
        raise
    except MemoryError as error:
        limit = settings.limit("max_unpacked_mb")
        raise Invalid("model_too_large", f"Unpacked, the model's MB are past {limit}.") from error
    except Exception as error:
        raise Invalid(
            "corrupt_model",
            f"The model does not work under scikit-learn {sklearn.__version__}: {quoted(error)}. "
            f"It is damaged, or from another release. {WAY_OUT}",
        ) from error
    return [manifest.model_dump_json().encode(), graph]


def _cap_memory(more: int) -> None:
    """Allow this many bytes beyond those in use. A crash must not leave the file in a core dump."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":
        used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        hard = resource.getrlimit(resource.RLIMIT_AS)[1]
        cap = used + more if hard == resource.RLIM_INFINITY else min(used + more, hard)
        resource.setrlimit(resource.RLIMIT_AS, (cap, hard))
