"""Every error that Wordsight raises. Each class carries its HTTP, gRPC and exit status."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeAlias, TypeVar

T = TypeVar("T")


class WordsightError(Exception):
    """Takes one argument: a message that names the thing and the way out."""

    code = "internal"
    http_status = 500
    grpc_status = "INTERNAL"
    exit_code = 1


# What a stage returns for each item of a batch.
Outcome: TypeAlias = T | WordsightError


class InvalidInput(WordsightError):
    code = "invalid_input"
    http_status = 400
    grpc_status = "INVALID_ARGUMENT"
    exit_code = 2


class UnknownWord(InvalidInput):
    code = "unknown_word"


class UnreadablePicture(InvalidInput):
    code = "unreadable_picture"


class LimitExceeded(InvalidInput):
    code = "limit_exceeded"
    http_status = 413


class NotFound(WordsightError):
    code = "not_found"
    http_status = 404
    grpc_status = "NOT_FOUND"
    exit_code = 2


class Unauthenticated(WordsightError):
    code = "unauthenticated"
    http_status = 401
    grpc_status = "UNAUTHENTICATED"


class Forbidden(WordsightError):
    code = "forbidden"
    http_status = 403
    grpc_status = "PERMISSION_DENIED"


class Overloaded(WordsightError):
    code = "overloaded"
    http_status = 429
    grpc_status = "RESOURCE_EXHAUSTED"


class DeadlineExceeded(WordsightError):
    code = "deadline_exceeded"
    http_status = 504
    grpc_status = "DEADLINE_EXCEEDED"


class Unavailable(WordsightError):
    """Something that the work needs is not there: a service, a port, a model hub, a GPU."""

    code = "unavailable"
    http_status = 503
    grpc_status = "UNAVAILABLE"


class BadBundle(Unavailable):
    code = "bad_bundle"


class NewerBundle(BadBundle):
    code = "newer_bundle"


class MissingExtra(Unavailable):
    """An optional dependency is not installed. The message names the extra."""

    code = "missing_extra"


class OutOfMemory(Unavailable):
    """The work needs more memory than the process may have."""


# How torch, ONNX Runtime, FAISS, Rust, the loader and the system each report a failed allocation.
_NO_MEMORY = re.compile(
    r"allocate memory|out of memory|bad_alloc|failed to map segment|start new thread", re.IGNORECASE
)


@contextmanager
def short_of_memory() -> Iterator[None]:
    """Raise OutOfMemory in place of any error that a failed allocation caused."""
    try:
        yield
    except Exception as error:
        cause: BaseException | None = error
        while cause:
            foreign = not isinstance(cause, WordsightError)
            if isinstance(cause, MemoryError) or (foreign and _NO_MEMORY.search(str(cause))):
                raise OutOfMemory(
                    "There is not enough memory. Free some or raise the limit, and run the same "
                    "command again: nothing is lost."
                ) from cause
            cause = cause.__cause__ or cause.__context__
        raise


def error_class(code: str) -> type[WordsightError]:
    """The class that a failed item's code stands for."""

    def family(parent: type[WordsightError]) -> Iterator[type[WordsightError]]:
        yield parent
        for child in parent.__subclasses__():
            yield from family(child)

    return next((each for each in family(WordsightError) if each.code == code), WordsightError)
