"""Writing a subtree as the organisation file. The same state gives the same bytes, so that diffs are small."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import yaml
from django.db import transaction

from tenants.namespaces.models import Mode, Namespace
from tenants.org.access import Actor, Right, require, require_seen
from tenants.org.locks import lock_tree
from tenants.org.models import Role, Tenant
from tenants.quota.figures import Figures
from tenants.quota.quantities import canonical
from tenants.quota.resources import in_order, scoped
from tenants.sources.orgfile.present import Present, only_administered
from tenants.sources.orgfile.reading import VERSION


class _OneLine(dict[str, Any]):
    pass


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(_OneLine, lambda dumper, line: dumper.represent_mapping("tag:yaml.org,2002:map", line, True))


def export(actor: Actor, tenant: Tenant | None = None) -> str:
    """Without a tenant: the whole tree for an operator, and for an admin the subtree that they administer."""
    top = tenant or only_administered(actor)
    require_seen(actor, top)
    if not actor.can(Right.MANAGE, top):
        require(actor, Right.MANAGE, top)  # for its refusal; a read-only token may export
    with transaction.atomic(savepoint=False):
        lock_tree(top)  # a move between two of the queries would drop a namespace from the file
        document = {"version": VERSION} | _tenant(Present(top), top)
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1_000_000)


def _said(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}


def _tenant(present: Present, tenant: Tenant) -> dict[str, Any]:
    staying = [row for row in present.namespaces[tenant.pk] if not (row.delete_asked_at or row.release_asked_at)]
    return _said(
        {
            "name": tenant.name,
            "key": tenant.slug,
            "personal_for": tenant.personal_for and tenant.personal_for.email,
            "quota": _quota(present.quota[tenant.pk]),
            "child_default": _quota(present.child_defaults[tenant.pk]),
            "roles": _holders({who: row.ends_at for who, row in present.roles[tenant.pk, None].items()}),
            "groups": _holders(dict.fromkeys(present.groups[tenant.pk])),
            "namespaces": [_namespace(present, namespace) for namespace in staying],
            "tenants": [_tenant(present, child) for child in present.children[tenant.pk]],
        }
    )


def _namespace(present: Present, namespace: Namespace) -> dict[str, Any]:
    roles = present.roles[namespace.tenant_id, namespace.pk]
    fields = {
        "name": namespace.name,
        "cluster": namespace.cluster.name,
        "mode": namespace.mode != Mode.ENFORCE and namespace.mode,
        "roles": _holders({who: row.ends_at for who, row in roles.items()}),
    }
    return _said(fields) if roles else _OneLine(_said(fields))


def _quota(quota: Mapping[tuple[str, str], Figures]) -> dict[str, Any]:
    written: dict[str, Any] = {}
    for (cluster, priority_class), resources in sorted(quota.items()):
        for resource in sorted(resources, key=in_order):
            parts = written.setdefault(cluster, {})[scoped(resource, priority_class)] = _OneLine()
            for part, amount in resources[resource].items():
                if amount is not None and (amount or part == "limit"):
                    text = canonical(resource, amount)
                    parts[part] = int(text) if text.isdecimal() else text
    return written


def _holders(ends: Mapping[tuple[str, str], datetime | None]) -> dict[str, Any]:
    written: dict[str, list[Any]] = {role: [] for role in Role.values}
    for (role, who), end in sorted(ends.items()):
        until = end and end.astimezone(UTC).isoformat().replace("+00:00", "Z")
        written[role].append(_OneLine(email=who, until=until) if until else who)
    return _said(written)
