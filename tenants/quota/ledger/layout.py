"""The ledger's keys and scripts.

Under each cluster's prefix:

    meta              epoch and Redis run, secrets' hashes, `counted:KIND` once a kind's count is complete
    tenants           id -> parent, name, limits, effective guarantees, priority classes held
    namespaces        name -> tenant
    nodes             name -> the tenant whose subtree may place pods there, for nodes outside the shared pool
    used:ID, idle:ID  resource -> the subtree's usage; the guarantees below it that stand idle
    in:NAMESPACE      resource -> usage, for every namespace, a tenant's or not
    entries:KIND      namespace/name -> claims by UID
    objects:NAMESPACE kind/name of each entry there
    reserved:KIND     namespace/name, scored by its oldest unconfirmed reservation
    observer          the token of the one observer whose turn it is
    refusals          the latest refusals, until the observer stores them
"""

import hashlib
from functools import cache
from pathlib import Path

# When an admission process last started. Before that it may have been down.
ADMISSION_STARTED = "tenure:admission-started"


def prefix(cluster: str) -> str:
    return f"tenure:{{{cluster}}}:"


@cache
def script(name: str) -> str:
    here = Path(__file__).parent
    parts = ["tree", "placement", name] if name == "reserve" else ["tree", name]
    return "".join((here / f"{part}.lua").read_text() for part in parts)


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
