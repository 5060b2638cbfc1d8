"""From the errors that actions raise to HTTP answers."""

from django.core.exceptions import SuspiciousOperation
from drf_standardized_errors.handler import ExceptionHandler
from rest_framework import exceptions
from rest_framework.response import Response

from tenants.org.errors import BadInput, TenureError, Unavailable

RETRY_SECONDS = 5


class Handler(ExceptionHandler):
    def convert_known_exceptions(self, exc: Exception) -> Exception:
        if isinstance(exc, SuspiciousOperation):  # Django's own bounds, such as on the number of parameters
            return exceptions.ParseError(str(exc))
        if not isinstance(exc, TenureError):
            return super().convert_known_exceptions(exc)
        kind = exceptions.ValidationError if isinstance(exc, BadInput) else exceptions.APIException
        error = kind({exc.field: exc.message} if exc.field else exc.message, exc.code)
        error.status_code = exc.status
        return error

    def get_headers(self, exc: exceptions.APIException) -> dict[str, str]:
        return {"Retry-After": str(RETRY_SECONDS)} if isinstance(self.exc, Unavailable) else super().get_headers(exc)

    def report_exception(self, exc: exceptions.APIException, response: Response) -> None:
        if not isinstance(self.exc, Unavailable):  # a cluster that is down is no crash of ours
            super().report_exception(exc, response)
