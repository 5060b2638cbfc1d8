"""The one family of errors that actions raise. Each door turns them into its own kind of answer."""


class TenureError(Exception):
    """A refusal whose message is fit to show to the person who asked."""

    status = 500
    code = "error"

    def __init__(self, message: str, *, field: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.field = field


class BadInput(TenureError):
    status, code = 400, "invalid"


class Forbidden(TenureError):
    status, code = 403, "permission_denied"


class NotFound(TenureError):
    """Missing, or not the caller's to see: the two must read the same."""

    status, code = 404, "not_found"


class RuleBroken(TenureError):
    status, code = 409, "rule_broken"


class Unavailable(TenureError):
    """Something outside the database is needed and is not answering. Trying again can help."""

    status, code = 503, "unavailable"
