"""Every error that the client raises. Names and codes are the server's."""

from typing import ClassVar

_BY_CODE: dict[str, "type[WordsightError]"] = {}


class WordsightError(Exception):
    """`retry_after` is how many seconds the server asked the caller to wait, if it did."""

    code: ClassVar[str] = "internal"

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after

    def __init_subclass__(cls) -> None:
        _BY_CODE.setdefault(cls.code, cls)


class InvalidInput(WordsightError):
    code = "invalid_input"


class UnknownWord(InvalidInput):
    code = "unknown_word"


class UnreadablePicture(InvalidInput):
    code = "unreadable_picture"


class LimitExceeded(InvalidInput):
    code = "limit_exceeded"


class NotFound(WordsightError):
    code = "not_found"


class Unauthenticated(WordsightError):
    code = "unauthenticated"


class Forbidden(WordsightError):
    code = "forbidden"


class Overloaded(WordsightError):
    code = "overloaded"


class DeadlineExceeded(WordsightError):
    """The server's deadline passed, or the client's timeout did."""

    code = "deadline_exceeded"


class Unavailable(WordsightError):
    code = "unavailable"


class Unreachable(Unavailable):
    """The server is down, or nothing leads to it."""

    code = "unreachable"

    @classmethod
    def at(cls, address: str, cause: object) -> "Unreachable":
        return cls(
            f"No Wordsight server answers at {address} ({cause}). "
            "Check the address, or start one with `wordsight serve`."
        )


# To a caller, these are all a server that cannot answer now.
_BY_CODE |= dict.fromkeys(("bad_bundle", "newer_bundle", "missing_extra"), Unavailable)


def error_class(code: str) -> type[WordsightError]:
    return _BY_CODE.get(code, WordsightError)
