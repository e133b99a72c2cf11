"""/keys."""

from fastapi import APIRouter, Request, Response

from app.access import keys
from app.access.keys import NewKey
from app.admin.schemas import KeyList, KeyRequest
from app.http.bodies import read_body
from app.http.openapi import request_body
from app.http.resources import resources_of
from app.http.views import Limit, Offset
from app.storage.changes import settled

router = APIRouter(prefix="/keys", tags=["Keys"])

EXAMPLE = {"name": "the pilot plant", "access": "predict", "models": ["demo-lab"]}


@router.post(
    "",
    status_code=201,
    openapi_extra=request_body(KeyRequest, KeyRequest, example=EXAMPLE, form=EXAMPLE),
)
async def create_key(request: Request, response: Response) -> NewKey:
    """The reply is the only place where the key is ever shown."""
    body = await read_body(request, KeyRequest, KeyRequest, limit="max_table_mb")
    response.headers["Cache-Control"] = "no-store"
    store = resources_of(request).store
    return await settled(keys.create, store, body.name, body.access, body.models, body.study)


@router.get("")
def list_keys(request: Request, limit: Limit = 100, offset: Offset = 0) -> KeyList:
    """Oldest first, with those that are revoked."""
    resources = resources_of(request)
    found = list(keys.read(resources.store, resources.keyring.first).values())
    return KeyList(keys=found[offset : offset + limit])


@router.delete("/{key_id}", status_code=204)
async def revoke_key(request: Request, key_id: str) -> None:
    """Once this has answered, no process takes the key."""
    await settled(keys.revoke, resources_of(request).store, key_id)
