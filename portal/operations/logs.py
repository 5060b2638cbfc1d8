"""Log lines: one JSON object each, with secrets struck out. Admission uses this, so it imports no Django."""

import logging
import os
import re
from datetime import UTC, datetime

import orjson

# Tenure logs no secret on purpose. These catch the ones that come inside other programs' errors, and in paths.
# Where a pattern has a group, that much stays.
_SECRETS = [
    re.compile(pattern)
    for pattern in (
        r"()(?<![0-9a-f])[0-9a-f]{48}(?![0-9a-f])",  # a cluster's, from its webhooks' address
        r"(/password/reset/key/)[\w-]+",
        r"()tenure_[\w-]{43}(?![\w-])",
        r"()\beyJ[\w-]+\.[\w-]+\.[\w-]*",  # Kubernetes' and OIDC's tokens
        r"()\bgl[a-z]{2,5}-[\w.-]{20,}",  # GitLab's
        r"()\bgAAAAA[\w=-]{40,}",  # sealed
        r"(?i)(\b(?:bearer|basic) )[\w.~+/=-]{16,}",
        r"(://[^\s/:@]*:)[^\s/]+(?=@)",
        r"(?i)(\b(?:code|state|password|\w{0,20}token|\w{0,20}secret)=)[^\s&'\"]+",
    )
]


def without_secrets(text: str) -> str:
    for pattern in _SECRETS:
        text = pattern.sub(r"\1SECRET", text)
    return text


class Lines(logging.Formatter):
    """`extra={"fields": {...}}` adds to the object. TENURE_LOG_FORMAT=text is for reading by eye."""

    def __init__(self) -> None:
        super().__init__()
        self._as_text = os.environ.get("TENURE_LOG_FORMAT") == "text"

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        for name, value in line.items():
            if isinstance(value, str):
                line[name] = without_secrets(value).encode(errors="replace").decode()
        return " ".join(map(str, line.values())) if self._as_text else orjson.dumps(line).decode()
