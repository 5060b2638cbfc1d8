"""The read-only Tenant object in each namespace, which `kubectl get tenant` shows."""

import hashlib
from datetime import datetime
from typing import NamedTuple

import orjson
from django.conf import settings

from tenants.clusters import adapter, labels
from tenants.clusters.labels import Object
from tenants.quota import rules
from tenants.quota.ledger.reader import Reading
from tenants.quota.quantities import canonical, readable, thousandths
from tenants.quota.resources import GPU
from tenants.quota.rules import Lineage, Share

_COLUMNS = {"cpu": "cpu", "memory": "memory", "gpus": GPU}


class Digests(NamedTuple):
    own: str  # changes with the tenant's own use and with any limit
    whole: str  # changes with the use above it too, once that shows in two significant figures


def status(lineage: Lineage, reading: Reading) -> Object:
    """From the ledger alone, so that it shows what is enforced. Levels go from the tenant up to the root."""
    records = {pk: reading.records[pk] for pk in reversed(lineage)}
    keys = sorted({"cpu", "memory", *(key for record in records.values() for key in record["limits"])})
    levels: dict[int, Object] = {pk: {"name": record["name"], "quota": {}} for pk, record in records.items()}
    available, phrases = {}, {}
    for key in keys:
        shares = {pk: Share((), r["limits"].get(key), r["guarantees"].get(key, 0)) for pk, r in records.items()}
        counts = {pk: reading.count(pk, key) for pk in lineage}
        for pk, share in shares.items():
            figures = {"used": counts[pk].used, "limit": share.limit, "guarantee": share.guarantee or None}
            levels[pk]["quota"][key] = {part: canonical(key, n) for part, n in figures.items() if n is not None}
            limit = "" if share.limit is None else f" of {readable(key, share.limit)}"
            phrases[pk, key] = readable(key, counts[pk].used) + limit
        if room := rules.room(lineage, shares, counts):
            available[key] = {"amount": canonical(key, room[0]), "limitedBy": records[room[1]]["name"]}
    summary = {column: phrases.get((lineage[-1], key), "") for column, key in _COLUMNS.items()}
    summary["above"] = ", ".join(f"{records[pk]['name']} {phrases[pk, 'cpu']}" for pk in reversed(lineage[:-1]))
    page = f"{settings.TENURE_URL}/tenants/{lineage[-1]}/"
    return {"summary": summary, "available": available, "levels": list(levels.values()), "page": page}


def digests(reported: Object) -> Digests:
    def digest(part: object) -> str:
        return hashlib.sha256(orjson.dumps(part, option=orjson.OPT_SORT_KEYS)).hexdigest()[:16]

    def roughly(quantity: str) -> str:
        return f"{thousandths(quantity):.2g}"

    try:
        own, *above = reported["levels"]
        limits = [[level["name"], {key: q.get("limit") for key, q in level["quota"].items()}] for level in above]
        # Were these exact, each pod anywhere would have every report written again.
        used = [{key: roughly(q["used"]) for key, q in level["quota"].items()} for level in above]
        left = {key: [roughly(room["amount"]), room["limitedBy"]] for key, room in reported["available"].items()}
        exact = [own, limits, reported["page"], reported["summary"] | {"above": None}]
    except (LookupError, TypeError, ValueError, AttributeError):  # a cluster administrator has edited it
        return Digests("", "")
    return Digests(digest(exact), digest([exact, used, left]))


def report(namespace: str, slug: str, figures: Object, now: datetime) -> Object:
    kind, stamped = adapter.TENANT_REPORT, figures | {"asOf": f"{now:%Y-%m-%dT%H:%M:%SZ}"}
    return labels.managed(kind.api_version, kind.name, slug, namespace, status=stamped)
