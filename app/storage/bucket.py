"""Blobs' files in S3. The library reads the address and credentials from the AWS_* variables."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from obstore.exceptions import BaseError
from obstore.store import S3Store

from app.errors import Unavailable

log = logging.getLogger(__name__)

# By default a request would wait for minutes. Jobs have retries of their own.
RETRIES, RETRY_SECONDS = 3, 10
PROBE = "probe"
FAILURES = BaseError, OSError


class Bucket:
    def __init__(self, url: str) -> None:
        self._url = url
        self._objects = S3Store.from_url(
            url,
            retry_config={
                "max_retries": RETRIES,
                "retry_timeout": timedelta(seconds=RETRY_SECONDS),
            },
        )

    def check(self) -> None:
        try:
            self._objects.put(PROBE, b"")
            self._objects.delete(PROBE)
        except FAILURES as error:
            raise SystemExit(
                f"Cannot write to {self._url}. Check that the bucket exists, and the AWS_* "
                f"variables. {str(error).splitlines()[0]}"
            ) from None

    def put(self, key: str, content: bytes) -> None:
        # The parts of an unfinished upload would stay in the bucket, unseen.
        with _answering():
            self._objects.put(key, content, use_multipart=False)

    def get(self, key: str) -> bytes | None:
        with _answering(), suppress(FileNotFoundError):
            return bytes(self._objects.get(key).bytes())
        return None

    def delete(self, key: str) -> None:
        with _answering(), suppress(FileNotFoundError):
            self._objects.delete(key)


@contextmanager
def _answering() -> Iterator[None]:
    try:
        yield
    except FAILURES as error:
        log.warning("The bucket failed: %s", str(error).splitlines()[0])
        raise Unavailable(
            "storage_unavailable", "The service's bucket does not answer. Try again later."
        ) from error
