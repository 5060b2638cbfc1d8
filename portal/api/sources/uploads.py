"""Bodies that are not JSON and have limits of their own."""

from rest_framework.request import Request

from portal.api.conventions.parsing import LengthRequired, TooLarge


def check_length(request: Request, most: int) -> None:
    length = request.headers.get("Content-Length", "")
    if not length.isdecimal():
        raise LengthRequired("Send the body with a Content-Length, not in chunks.")
    if int(length) > most:
        raise TooLarge(f"This body can have {most // 2**20} MiB at most.")
