"""/models/{name}/aliases."""

from typing import Annotated

from fastapi import APIRouter, Path, Request
from pydantic import BaseModel, Field

from app.http.bodies import Body, read_body
from app.http.openapi import request_body
from app.http.resources import resources_of
from app.models import aliases, catalogue
from app.models.aliases import Alias
from app.models.references import Name, Reference
from app.storage.changes import settled

router = APIRouter(prefix="/models/{name}/aliases", tags=["Aliases"])

AliasName = Annotated[Name, Path(examples=["production"])]


class Move(Body):
    version: int = Field(ge=1, lt=10**9)


class AliasList(BaseModel):
    aliases: list[Alias]


@router.put("/{alias}", openapi_extra=request_body(Move, Move, example={"version": 1}, form={}))
async def move_alias(request: Request, name: Name, alias: AliasName) -> Alias:
    """Point `name@alias` at a version. One that cannot be loaded is refused."""
    resources = resources_of(request)
    body = await read_body(request, Move, Move, limit="max_table_mb")
    await resources.models.get(Reference(name, body.version))
    return await settled(aliases.move, resources.store, Reference(name, alias=alias), body.version)


@router.post("/{alias}/rollback")
async def roll_back_alias(request: Request, name: Name, alias: AliasName) -> Alias:
    """Point it where it pointed before. Each call goes one step further back."""
    store = resources_of(request).store
    return await settled(aliases.roll_back, store, Reference(name, alias=alias))


@router.delete("/{alias}", status_code=204)
async def remove_alias(request: Request, name: Name, alias: AliasName) -> None:
    """The version stays."""
    await settled(aliases.remove, resources_of(request).store, Reference(name, alias=alias))


@router.get("")
def list_aliases(request: Request, name: Name) -> AliasList:
    store = resources_of(request).store
    catalogue.resolve(store, Reference(name))  # Refuses an unknown model.
    return AliasList(aliases=aliases.of_names(store, [name]))
