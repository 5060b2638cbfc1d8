"""The manifest that a cluster's administrator applies once: Tenure's account, and the roles that it hands out."""

from functools import cache

import yaml

from tenants.clusters.install import account, addresses, nodes, profiles, reports, roles, schedulers
from tenants.clusters.install.account import (
    PROBE_CONFIGURATION,
    READ_TOKEN,
    SWITCH_BINDING,
    SWITCH_OFF,
    TOKEN_SECRET,
    WEBHOOK_CONFIGURATION,
)
from tenants.clusters.install.parts import plain
from tenants.clusters.labels import PEOPLE_NAMESPACE, PROBE_NAMESPACE, SYSTEM_NAMESPACE, Object

__all__ = [
    "PROBE_CONFIGURATION",
    "READ_TOKEN",
    "SWITCH_BINDING",
    "SWITCH_OFF",
    "TOKEN_SECRET",
    "WEBHOOK_CONFIGURATION",
    "manifest",
]


def objects() -> list[Object]:
    restricted = {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}
    namespaces = [SYSTEM_NAMESPACE, PEOPLE_NAMESPACE, PROBE_NAMESPACE]
    return [
        *(plain("v1", "Namespace", name, restricted) for name in namespaces),
        reports.definition(),
        *(body for part in (roles, account, addresses, nodes, schedulers, profiles) for body in part.objects()),
    ]


@cache
def manifest() -> str:
    header = (
        "# Tenure's account and roles. Apply it as a cluster administrator; it changes nothing that is running.\n"
        f"# The token to register the cluster with:\n#   {READ_TOKEN}\n"
        f"# To switch Tenure's webhooks off (apply this again to switch them on):\n#   {SWITCH_OFF}\n"
    )
    return header + yaml.safe_dump_all(objects(), sort_keys=False, default_flow_style=None, width=120)
