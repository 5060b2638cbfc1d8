"""Giving YuniKorn its document, and seeing that it takes it."""

import time

from tenants.clusters.models import Cluster
from tenants.clusters.queries import api_of
from tenants.org.errors import BadInput, RuleBroken, Unavailable
from tenants.schedulers.models import Queueing
from tenants.schedulers.tree import Branch
from tenants.schedulers.yunikorn import queues
from tenants.schedulers.yunikorn.live import CONFIG_MAP, CONFIGS, Configuration, Rest

RELOAD_SECONDS = 10


def _sites_part(live: Configuration) -> str:
    try:
        return queues.without_ours(live.in_force)
    except BadInput as error:
        raise RuleBroken(f"YuniKorn's document cannot be read, so it is left as it is. {error}") from None


def _has_loaded(rest: Rest, checksum: str) -> bool:
    deadline = time.monotonic() + RELOAD_SECONDS
    while rest.checksum() != checksum:
        if time.monotonic() > deadline:
            return False
        time.sleep(0.2)
    return True


def keep(cluster: Cluster, row: Queueing, tree: Branch) -> str:
    """Gives the document's checksum. Raises TenureError, with the last good document in place, if it is refused."""
    live = Configuration(api_of(cluster), row.yunikorn_namespace, row.yunikorn_policy_group)
    if (kept := _sites_part(live)) != row.kept:
        Queueing.objects.filter(pk=row.pk).update(kept=kept)
    text, last_good = queues.export(tree, kept), live.own
    checksum, rest = queues.checksum(text), Rest(row.yunikorn_url) if row.yunikorn_url else None
    if text != last_good:
        try:
            objection = rest and rest.objection(text)
        except Unavailable:  # a bad document may be why it is down, so ours is written all the same
            objection = ""
        if objection:
            raise RuleBroken(f"YuniKorn refuses the new document, so the last good one stays: {objection}")
        live.write(text)
    if rest and checksum != row.digest and not _has_loaded(rest, checksum):
        if text != last_good:
            live.write(last_good)  # one that it will not reload would stop it from starting again
        raise RuleBroken(f"YuniKorn did not load the new document in {RELOAD_SECONDS} s. Its log says why.")
    return checksum


def withdraw(cluster: Cluster, row: Queueing) -> None:
    """YuniKorn lets the applications in a removed queue finish."""
    api, namespace = api_of(cluster), row.yunikorn_namespace
    if api.get(CONFIG_MAP, CONFIGS, namespace):
        live = Configuration(api, namespace, row.yunikorn_policy_group)
        if queues.holds_ours(live.own):
            live.write(_sites_part(live))
    Queueing.objects.filter(pk=row.pk).update(kept="")
