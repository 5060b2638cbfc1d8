"""Checks on what an operator puts in a profile. The cluster has the last word, in the dry run."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from tenants.namespaces.models import PodSecurity, Reach, standard_roles
from tenants.namespaces.profiles import extras
from tenants.org.errors import BadInput
from tenants.org.names import clean_line, clean_paragraphs
from tenants.quota import quantities

REQUESTABLE = ("cpu", "memory", "ephemeral-storage")
MOST_LABELS, MOST_ROLES = 30, 10

_WORD = r"[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?"
_LABEL_KEY = re.compile(rf"([a-z0-9]([a-z0-9.-]{{0,251}}[a-z0-9])?/)?{_WORD}", re.ASCII)
_LABEL_VALUE = re.compile(f"({_WORD})?", re.ASCII)
# These steer admission, Pod Security or a scheduler, which other settings decide.
_RESERVED_LABELS = re.compile(r"(tenure\.internal|(pod-security\.)?kubernetes\.io|(.*\.)?yunikorn\.apache\.org)/")
_ROLE = re.compile(r"[A-Za-z0-9][\w.:-]{0,200}", re.ASCII)


def _one_of(choices: list[str], field: str) -> Callable[[str], str]:
    def clean(value: str) -> str:
        if value not in choices:
            raise BadInput(f"Choose one of {', '.join(choices)}.", field=field)
        return value

    return clean


def _requests(given: Mapping[str, object]) -> dict[str, str]:
    if not given.keys() <= set(REQUESTABLE):
        raise BadInput(f"Defaults can be given for {', '.join(REQUESTABLE)}.", field="default_requests")
    try:
        return {key: quantities.canonical(key, quantities.parse(key, given[key])) for key in sorted(given)}
    except BadInput as error:
        raise BadInput(f"{error.field}: {error.message}", field="default_requests") from None


def _roles(given: Mapping[str, list[str]]) -> dict[str, list[str]]:
    """A role that is left out keeps its standard binding."""
    standard = standard_roles()
    if not given.keys() <= standard.keys():
        raise BadInput(f"The roles that reach a cluster are {', '.join(standard)}.", field="roles")
    for names in given.values():
        if len(names) > MOST_ROLES:
            raise BadInput(f"A role can be bound to {MOST_ROLES} ClusterRoles at most.", field="roles")
        for name in names:
            if not _ROLE.fullmatch(name):
                raise BadInput(f"{name[:60]!r} is not the name of a ClusterRole.", field="roles")
            if extras.is_tenures_own(name):
                raise BadInput(f"{name} is not a role that Tenure hands out.", field="roles")
    return standard | {role: sorted(set(names)) for role, names in given.items()}


def _labels(given: Mapping[str, str]) -> dict[str, str]:
    if len(given) > MOST_LABELS:
        raise BadInput(f"A profile can add {MOST_LABELS} labels at most.", field="labels")
    for key, value in given.items():
        if not _LABEL_KEY.fullmatch(key):
            raise BadInput(f"{key[:60]!r} is not a label's key. Write it like logs.example.edu/index.", field="labels")
        if _RESERVED_LABELS.match(key):
            raise BadInput(f"{key} is set by Tenure or by Kubernetes, and a profile cannot set it.", field="labels")
        if not _LABEL_VALUE.fullmatch(re.sub(r"\$\{(tenant|namespace)\}", "x", value)):
            hint = "up to 63 letters, digits, dots, hyphens and underscores, with ${tenant} or ${namespace} if you like"
            raise BadInput(f"The value of {key} must be {hint}.", field="labels")
    return dict(sorted(given.items()))


def _extra_objects(text: str) -> str:
    return text.replace("\r\n", "\n") if extras.named(text) else ""


CLEANERS: dict[str, Callable[[Any], Any]] = {
    "name": clean_line,
    "description": lambda text: text.strip() and clean_paragraphs(text, "description", 500),
    "cluster": lambda cluster: cluster,
    "pod_security": _one_of(PodSecurity.values, "pod_security"),
    "network": _one_of(Reach.values, "network"),
    "default_requests": _requests,
    "roles": _roles,
    "daemon_sets": bool,
    "labels": _labels,
    "extra_objects": _extra_objects,
}
