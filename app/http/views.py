"""How a model is shown, and how lists are paged, in more than one feature's replies."""

from datetime import datetime
from typing import Annotated, Any, Self

from fastapi import Path, Query, Request
from pydantic import BaseModel, Field

from app.errors import Invalid
from app.models.catalogue import Entry

Ref = Annotated[str, Path(description="`name`, `name:version` or `name@alias`.")]
Limit = Annotated[int, Query(ge=1, le=1000)]
Offset = Annotated[int, Query(ge=0, le=1_000_000_000)]


def refuse_query(request: Request, advice: str) -> None:
    """For a deletion. Ignoring `?version=1` would delete more than was meant."""
    if request.query_params:
        raise Invalid("invalid_request", f"This call takes no query. {advice}")


class ModelView(BaseModel):
    name: str
    version: int
    kind: str = Field(
        description="`graph`, `summary`, `callable`, `remote`, `adapted` or `transferred`."
    )
    features: list[str] | None = Field(description="Its columns, or null if they have no names.")
    feature_count: int
    sources: list[str]
    aliases: list[str] = []
    origin: str | None = Field(description="What a source was made from.")
    target: str | None = Field(description="The column that it predicts, if that is known.")
    notes: list[str]
    created_at: datetime

    @classmethod
    def of(cls, entry: Entry, **more: Any) -> Self:
        manifest = entry.manifest
        return cls(
            **entry.reference.key,
            kind=manifest.kind,
            features=manifest.names if manifest.named else None,
            feature_count=len(manifest.columns),
            sources=manifest.source_references,
            origin=manifest.origin,
            target=manifest.target,
            notes=manifest.notes,
            created_at=entry.created_at,
            **more,
        )
