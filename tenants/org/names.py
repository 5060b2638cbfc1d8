"""Checks on the text that people type."""

import itertools
import re
import unicodedata
from collections.abc import Callable

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.utils.text import slugify

from tenants.org.errors import BadInput

DNS_LABEL = re.compile(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?")
DNS_LABEL_HINT = "Use up to 63 lower-case letters, digits and hyphens, with no hyphen at either end."
# These turn round the text that follows, so one name could pass for another.
_REORDERING = re.compile("[\u202a-\u202e\u2066-\u2069]")


def clean_line(text: str, field: str = "name", longest: int = 100) -> str:
    """One line of printable text. Names reach terminals, mail headers and manifests."""
    line = unicodedata.normalize("NFC", " ".join(text.split()))
    if all(unicodedata.category(character) in ("Cf", "Zs") for character in line):
        raise BadInput("This cannot be empty.", field=field)
    if len(line) > longest:
        raise BadInput(f"This can have {longest} characters at most; it has {len(line)}.", field=field)
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in line) or _REORDERING.search(line):
        raise BadInput("This cannot hold control characters.", field=field)
    return line


def clean_email(text: str) -> str:
    email = clean_line(text, "email", 254).lower()
    try:
        validate_email(email)
    except ValidationError:
        raise BadInput(f"{email!r} is not an e-mail address.", field="email") from None
    return email


def free_label(text: str, taken: Callable[[str], bool], fallback: str) -> str:
    """A DNS label that resembles the text, counting up past those that are taken."""
    stem = re.sub("[-_]+", "-", slugify(text.replace(".", "-")))[:55].strip("-") or fallback
    candidates = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(label for label in candidates if not taken(label))


def clean_paragraphs(text: str, field: str, longest: int = 2000) -> str:
    """Free text, such as a reason: line breaks are kept."""
    clean_line(text, field, longest)
    return re.sub("\n{3,}", "\n\n", "\n".join(" ".join(line.split()) for line in text.strip().splitlines()))
