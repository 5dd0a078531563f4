"""MLflow's client, with each failure of the store turned into one line that holds no password."""

import errno
import functools
import os
import re
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

MISSING, TAKEN = "RESOURCE_DOES_NOT_EXIST", "RESOURCE_ALREADY_EXISTS"
# These are a working store's answers, which callers act on.
ANSWERS = (MISSING, TAKEN, "INVALID_PARAMETER_VALUE")
PASSWORD = re.compile(r"://[^:/@]*:(.+)@|[?&](?:password|pwd)=([^&]+)", re.IGNORECASE)
MAX_REASON_LENGTH = 300
# SQLite has words of its own, and reports an exceeded quota as any other failure to write.
NO_ROOM = (
    *map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)),
    *("disk is full", "disk I/O error"),
)


class StoreError(OSError):
    """The store cannot be reached, read or written."""


class ExplainingClient:
    """Has the methods of an `MlflowClient`, and raises `StoreError` when the store fails."""

    def __init__(self, uri: str) -> None:
        self._uri = uri
        with explaining_failure(uri):
            self._client = MlflowClient(uri)

    def __getattr__(self, name: str) -> Any:
        method = getattr(self._client, name)

        @functools.wraps(method)
        def call(*arguments: Any, **options: Any) -> Any:
            with explaining_failure(self._uri):
                return method(*arguments, **options)

        return call


@contextmanager
def explaining_failure(uri: str) -> Iterator[None]:
    """Raise `StoreError` for whatever the database, the server or the disk refuses in the block."""
    try:
        yield
    except (MlflowException, SQLAlchemyError, sqlite3.Error, OSError) as error:
        if isinstance(error, StoreError) or getattr(error, "error_code", None) in ANSWERS:
            raise
        reason = _reason(error)
        message = f"The MLflow store {unquote(uri)} failed: {reason}."
        if any(words in reason for words in NO_ROOM):
            message += " Free some space, if its disk, your quota or the temporary folder is full."
        raise StoreError(without_password(message, uri)) from None


def without_password(text: str, uri: str) -> str:
    """Mask the password of a URI wherever `text` quotes it."""
    if not uri.startswith("sqlite"):
        for secret in filter(None, (found for pair in PASSWORD.findall(uri) for found in pair)):
            for spelling in (secret, unquote(secret)):
                text = re.sub(rf"(?<=[:=]){re.escape(spelling)}(?!\w)", "***", text)
    return re.sub(r"(https?://)[^\s:/@]+@", r"\1***@", text)  # a user alone is a token


def _reason(error: BaseException) -> str:
    """The first cause, which libraries wrap in pages of SQL and connection pools."""
    while not getattr(error, "errno", None) and (cause := error.__cause__ or error.__context__):
        if isinstance(cause, StoreError | ValueError | KeyError):
            break  # another failure that was being handled, or a library's own flow of control
        error = cause
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    text = str(error)
    if isinstance(error, shutil.Error) and os.strerror(errno.ENOSPC) in text:
        return os.strerror(errno.ENOSPC)  # it lists every file that it could not copy
    return text.strip().partition("\n")[0][:MAX_REASON_LENGTH].rstrip(".") or type(error).__name__
