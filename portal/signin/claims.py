"""What the provider says about a person, read strictly."""

import hashlib
import json
from typing import Any, NamedTuple

from django.conf import settings

from tenants.org.errors import BadInput, Forbidden
from tenants.org.names import clean_email

Said = dict[str, Any]


class Claims(NamedTuple):
    issuer: str
    subject: str
    verified_email: str | None
    name: str
    groups: list[str]

    @property
    def uid(self) -> str:
        """Issuer and subject together, hashed because the two can be longer than allauth's column."""
        return hashlib.sha256(json.dumps([self.issuer, self.subject]).encode()).hexdigest()


def read(id_token: Said, userinfo: Said) -> Claims:
    """Providers differ in which of the two carries what, so both are read."""
    subject = id_token.get("sub")
    if not (subject and isinstance(subject, str)) or userinfo.get("sub") != subject:
        raise Forbidden("The provider did not say clearly who you are. Tell an operator.")
    said = id_token | userinfo
    name = said.get("name") or " ".join(str(said[part]) for part in ("given_name", "family_name") if said.get(part))
    return Claims(id_token["iss"], subject, _verified_email(id_token, userinfo), str(name), _groups(said))


def _verified_email(id_token: Said, userinfo: Said) -> str | None:
    given = userinfo.get("email") or id_token.get("email")
    # Some other letters fold to ASCII ones, which would make one person's address read as another's.
    if not (isinstance(given, str) and given.isascii()):
        return None
    try:
        email = clean_email(given)
    except BadInput:
        return None
    # A verdict counts only beside the address that it is about.
    about_it = [said for said in (id_token, userinfo) if said.get("email") == given]
    verdicts = {str(said["email_verified"]).lower() for said in about_it if "email_verified" in said}
    vouched_for = email.rpartition("@")[2] in settings.TENURE_OIDC_VERIFIED_DOMAINS
    return email if verdicts == {"true"} or (vouched_for and not verdicts) else None


def _groups(said: Said) -> list[str]:
    """A missing claim means no groups: many providers leave an empty one out."""
    claim = settings.TENURE_OIDC_GROUPS_CLAIM
    found: Any = said
    for step in [claim] if claim in said else claim.split("."):
        found = found.get(step) if isinstance(found, dict) else None
    groups = found if isinstance(found, list) else [found]
    return [group for group in groups if isinstance(group, str) and group.isprintable()]
