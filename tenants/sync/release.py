"""Giving a namespace back: taking out what Tenure put there, and nothing else."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from django.db import transaction

from tenants.clusters import adapter, labels
from tenants.clusters.adapter import ClusterError, Kubernetes, Unreachable
from tenants.clusters.labels import Object
from tenants.namespaces import fingerprints, manifests
from tenants.namespaces.actions import subject
from tenants.namespaces.models import Namespace, State
from tenants.namespaces.profiles import extras
from tenants.org import audit
from tenants.org.access import SYSTEM
from tenants.org.locks import lock_tree
from tenants.org.pushes import needs_push
from tenants.sync.reconcile import is_ours, kind_of, kinds_in, labels_to_put_back, ours_inside
from tenants.sync.turns import retry_time


def _unlabel(api: Kubernetes, row: Namespace, live: Object) -> bool:
    metadata, patch = live["metadata"], {}
    for part in ("labels", "annotations"):
        marked = {key for key in metadata.get(part) or () if key.startswith("tenure.internal/")}
        patch[part] = dict.fromkeys(marked | fingerprints.owned(live, part))
    if not any(patch.values()):
        return False
    patch["labels"] |= labels_to_put_back(row.labels_before, live)
    api.patch(adapter.NAMESPACE, row.name, "", {"metadata": patch | {"uid": metadata["uid"]}})
    return True


def _strip(api: Kubernetes, row: Namespace) -> bool:
    """Gives whether there was anything of ours. Access goes first, while the guard rails still stand."""
    live = api.get(adapter.NAMESPACE, row.name)
    if live is None or not is_ours(row, live) or live["metadata"].get("deletionTimestamp"):
        return False
    wanted = [kind for kind, _ in extras.named(manifests.profile_of(row).extra_objects)]
    kinds = sorted(kinds_in([*row.applied, *wanted]), key=lambda kind: kind != adapter.ROLE_BINDING.name)
    removed = False
    for key in kinds:
        # Where the site never gave the right to a kind, we made none of it.
        with adapter.ignoring(*(() if key in kinds_in(row.applied) else (403,))):
            for _, found in ours_inside(api, row.name, [key]):
                api.delete(kind_of(api, key), found["metadata"]["name"], row.name, uid=found["metadata"]["uid"])
                removed |= not found["metadata"].get("deletionTimestamp")
    for report in api.all(adapter.TENANT_REPORT, row.name, labelSelector=labels.MANAGED):
        api.delete(adapter.TENANT_REPORT, report["metadata"]["name"], row.name)
        removed = True
    return _unlabel(api, row, live) or removed


def _attempt(api: Kubernetes, row: Namespace) -> bool | str:
    try:
        return _strip(api, row)
    except Unreachable:
        raise
    except ClusterError as error:
        return f"It could not be released: {error}"


def carry_on(api: Kubernetes, rows: list[Namespace]) -> None:
    """A row goes only once a later look finds nothing: the observer may be writing its report just now."""
    if not rows:
        return
    pool = ThreadPoolExecutor(8)
    try:
        results = list(pool.map(partial(_attempt, api), rows))
    finally:
        pool.shutdown(cancel_futures=True)
    with transaction.atomic():
        lock_tree()
        for row, result in zip(rows, results, strict=True):
            stored = Namespace.objects.filter(pk=row.pk)
            if isinstance(result, str):
                again = retry_time(row.failures, 30)
                stored.update(state=State.FAILED, detail=result, failures=row.failures + 1, retry_at=again)
            elif result:
                stored.update(retry_at=retry_time(1, 2))
            elif stored.delete()[0]:
                audit.record(SYSTEM, "namespace.released", row.tenant, subject(row))
        if False in results:
            needs_push()
