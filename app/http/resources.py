"""What an API process holds, for its routes to use."""

from dataclasses import dataclass

from fastapi import Request

from app.access.keyring import Keyring
from app.jobs.children import Children
from app.jobs.queue import JobQueue
from app.models.served import ServedModels
from app.settings import Settings
from app.storage.changes import Changes
from app.storage.store import Store


@dataclass(frozen=True)
class Resources:
    settings: Settings
    store: Store
    changes: Changes
    keyring: Keyring
    models: ServedModels
    queue: JobQueue
    children: Children


def resources_of(request: Request) -> Resources:
    # A plain call, since `Depends` would add half again to a small request's time.
    resources: Resources = request.app.state["resources"]
    return resources
