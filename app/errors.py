"""Failures that a user can act on. Each has a stable code, and says what to do."""

from collections.abc import Callable


class Problem(Exception):  # noqa: N818
    status = 500

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(detail)
        self.code, self.detail = code, detail


class Unauthorised(Problem):
    status = 401


class Forbidden(Problem):
    status = 403


class NotFound(Problem):
    status = 404


class Conflict(Problem):
    status = 409


class TooLarge(Problem):
    status = 413


class Invalid(Problem):
    status = 422


class Busy(Problem):
    status = 429


class Damaged(Problem):
    status = 500


class SourceFailed(Problem):
    status = 502


class SourceTimedOut(Problem):
    status = 504


class Unavailable(Problem):
    status = 503


def quoted(value: object, most: int = 80) -> str:
    """A user's value as it may stand in a message."""
    text = repr(value)
    return text if len(text) <= most else f"{text[: most - 3]}..."


def listed(values: list[str], form: Callable[[str], str] = quoted) -> str:
    more = f" and {len(values) - 10} more" if len(values) > 10 else ""
    return ", ".join(map(form, values[:10])) + more
