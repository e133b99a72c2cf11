"""What the key of the request in hand may do and see, within the routes that are open to it."""

from contextvars import ContextVar

from app.access.keys import Key
from app.errors import Forbidden, Problem, quoted

# With no default, so that code which the guard has not run before fails, and allows nothing.
current: ContextVar[Key] = ContextVar("key")

# These errors speak of a model's sources, their addresses or the store.
PRIVATE_STATUSES = 409, 500, 502, 504
PRIVATE_CODES = "invalid_callable", "module_not_allowed", "host_not_allowed"


def is_owner() -> bool:
    return current.get().access == "full"


def require_owner(purpose: str) -> None:
    if not is_owner():
        raise Forbidden("forbidden", f"This key may only predict, and not {purpose}.")


def require_model(name: str) -> None:
    """The answer is the same whether the model exists or not."""
    if (models := current.get().models) is not None and name not in models:
        raise Forbidden("forbidden", f"This key is not for the model {quoted(name)}.")


def require_study(name: str) -> None:
    if not is_owner() and current.get().study != name:
        raise Forbidden("forbidden", f"This key is not for the study {quoted(name)}.")


def detail_of(problem: Problem) -> str:
    is_private = problem.status in PRIVATE_STATUSES or problem.code in PRIVATE_CODES
    if is_private and (key := current.get(None)) and key.access == "predict":
        return "The model cannot answer now. Its owner gets the cause by sending the same request."
    return problem.detail
