"""Examining one cluster: Tenure's rights there, whether it reaches admission, and whether its ledger is true."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import product

from cryptography.fernet import InvalidToken
from django.conf import settings

from tenants.clusters import adapter, install, labels, webhooks
from tenants.clusters.adapter import ClusterError, Kubernetes
from tenants.clusters.models import Cluster
from tenants.clusters.queries import api_of
from tenants.org.models import lineage_of
from tenants.quota import quantities, sizes
from tenants.quota.ledger import reader
from tenants.quota.ledger.connection import Ledger
from tenants.quota.ledger.counter import Counter as LedgerCounter
from tenants.quota.refusals import PROBE_ANSWER
from tenants.quota.resources import kind_of
from tenants.sync.doctor.findings import Finding, some
from tenants.sync.health import SILENT_AFTER_SECONDS, ClusterHealth
from tenants.sync.observer.counting import ALWAYS

APPLY = "Apply the manifest again: `tenure manifest | kubectl apply -f -`."
COUNTS, SECONDS_BETWEEN_COUNTS = 3, 1


def examine(state: ClusterHealth, has_redis: bool) -> Iterator[Finding]:
    cluster = state.cluster
    try:
        api = api_of(cluster)
        yield Finding("API server", f"{cluster.server} runs Kubernetes {api.call('GET', '/version')['gitVersion']}.")
        is_on = _is_switched_on(api)
        yield _permissions(api, is_on)
        yield _webhooks(api, cluster) if is_on else Finding("Webhooks", "They are switched off.", APPLY)
        yield pushes(state)
        if has_redis:
            yield _ledger(api, state)
    except InvalidToken:
        yield Finding("API server", "No key opens its token.", "Mend the keys first.")
    except ClusterError as error:
        mends = {401: f"Register a token that works. This prints it: {install.READ_TOKEN}", 403: APPLY}
        yield Finding("API server", str(error), mends.get(error.status, "Check its address, its CA and the network."))


def _is_switched_on(api: Kubernetes) -> bool:
    with adapter.ignoring(403):  # which the check of permissions will report
        return api.get(adapter.CLUSTER_ROLE_BINDING, install.SWITCH_BINDING) is not None
    return True


def _needed(is_on: bool) -> Iterator[dict[str, str]]:
    """Every right that the manifest gives Tenure's account, topics' included."""
    objects = install.objects()
    for binding in (each for each in objects if "roleRef" in each):
        is_ours = {"kind": "ServiceAccount", "name": "tenure"}.items() <= binding["subjects"][0].items()
        if not is_ours or (binding["metadata"]["name"] == install.SWITCH_BINDING and not is_on):
            continue
        namespace, role = binding["metadata"].get("namespace", ""), binding["roleRef"]
        rules = [
            rule
            for each in objects
            if each["kind"] == role["kind"]
            and each["metadata"]["name"] in (role["name"], f"{role['name']}-base")
            and each["metadata"].get("namespace", namespace) == namespace
            for rule in each.get("rules", ())
        ]
        for rule in rules:
            parts = rule["verbs"], rule["apiGroups"], rule["resources"], rule.get("resourceNames", [""])
            for verb, group, path, name in product(*parts):
                resource, _, subresource = path.partition("/")
                what = {"group": group, "resource": resource, "subresource": subresource, "name": name}
                yield {"verb": verb, "namespace": namespace, **what}


def _permissions(api: Kubernetes, is_on: bool) -> Finding:
    needed, lacking = list(_needed(is_on)), defaultdict(list)
    with ThreadPoolExecutor(8) as pool:
        for right, allowed in zip(needed, pool.map(api.may, needed), strict=True):
            if not allowed:
                what = "/".join(filter(None, (right["resource"], right["subresource"], right["name"])))
                lacking[what + (right["namespace"] and f" in {right['namespace']}")].append(right["verb"])
    if lacking:
        listed = some([f"{', '.join(verbs)} {what}" for what, verbs in lacking.items()])
        return Finding("Permissions", f"Tenure's account may not {listed}.", APPLY)
    return Finding("Permissions", f"Tenure's account has all {len(needed)} that it needs.")


def _webhooks(api: Kubernetes, cluster: Cluster) -> Finding:
    try:
        api.create(adapter.POD, webhooks.probe_pod(), dryRun="All")
        answer = ""
    except ClusterError as error:
        answer = str(error)
    if answer and PROBE_ANSWER not in answer:
        return Finding("Webhooks", f"A dry-run pod did not get admission's answer: {answer}", _mend_reach(answer))
    kinds = adapter.MUTATING_WEBHOOKS, adapter.VALIDATING_WEBHOOKS
    live = [api.get(kind, install.WEBHOOK_CONFIGURATION) for kind in kinds]
    if not answer or "".join(labels.fingerprint(each) for each in live if each) != (cluster.proved or None):
        mend = "A worker puts them in place within seconds. If it does not, see Workers and Pushes."
        return Finding("Webhooks", "They are missing, or are not the ones that were proved.", mend)
    return Finding("Webhooks", "They are in place, and a dry-run pod reached admission.")


def _mend_reach(answer: str) -> str:
    if "x509" in answer:
        return "Give admission and the workers the same TENURE_TLS_DIR and TENURE_ADMISSION_URL."
    if "denied the request" in answer:
        return "See that admission and the workers use the same Redis, and that no other webhook refuses the probe."
    if "failed calling webhook" in answer:
        return f"See that admission runs, and that the API server can reach {settings.TENURE_ADMISSION_URL}."
    return APPLY


def pushes(state: ClusterHealth) -> Finding:
    if state.cluster.error:
        return Finding("Pushes", f"The last one failed: {state.cluster.error}", "Mend that. Workers keep trying.")
    if state.failed_parts:
        found = some([f"Its {part} cannot be written: {why}" for part, why in state.failed_parts.items()])
        return Finding(
            "Pushes", found, "Mend that; Scheduling and Nodes in the dashboard say more. Workers keep trying."
        )
    if state.lag_seconds > SILENT_AFTER_SECONDS:
        found = f"{state.behind} namespaces wait, the oldest for {state.lag_seconds:.0f} s."
        return Finding("Pushes", found, "See that a worker runs, with more threads than there are clusters.")
    if state.failed:
        return Finding("Pushes", f"{state.failed} namespaces have failed.", "Each one's page has the cluster's error.")
    if state.unknown_namespaces:
        found = f"These have Tenure's label but are not in its database: {some(state.unknown_namespaces)}."
        return Finding("Pushes", found, "Adopt them, or delete them. Until then their growth is refused.")
    return Finding("Pushes", f"All {state.namespaces} namespaces are as they should be, or about to be.")


def _ledger(api: Kubernetes, state: ClusterHealth) -> Finding:
    if not state.observer.alive:
        return Finding("Ledger", "No observer is watching it.", "Start the observer, or read its log.")
    if state.uncountable:
        found = some([f"{kind} cannot be counted: {why}" for kind, why in state.uncountable.items()])
        return Finding("Ledger", found, "Let Tenure list them (docs/runbooks.md), or remove the limits on them.")
    if not state.counted:
        return Finding("Ledger", "It is being recounted, so growth is refused.", "Wait a minute, and look again.")
    # On a busy cluster the two are never read at the same instant. Only a gap that stays as it is counts.
    gaps = _gaps(api, state.cluster)
    for _ in range(COUNTS - 1):
        if gaps:
            time.sleep(SECONDS_BETWEEN_COUNTS)
            gaps &= _gaps(api, state.cluster)
    if gaps:
        mend = "Restart the observer, which recounts. If the gap stays, empty Redis: growth then waits 35 s."
        return Finding("Ledger", f"It disagrees with the cluster: {some(sorted(gaps))}.", mend)
    return Finding("Ledger", "It agrees with a fresh count of pods, volume claims and services.")


def _gaps(api: Kubernetes, cluster: Cluster) -> set[str]:
    """Between the cluster and each namespace's figures, and between those and each tenant's."""
    counted: dict[str, Counter[str]] = defaultdict(Counter)
    for name, kind in ALWAYS.items():
        for found in (each for page, _ in api.pages(kind) for each in page):
            counted[found["metadata"]["namespace"]].update(sizes.size_of(name, found, time.time()))
    owners = dict(cluster.namespaces.filter(is_foreign=False).values_list("name", "tenant__path"))
    tenants = {pk for path in owners.values() for pk in lineage_of(path)}
    reading, counter = reader.read(cluster.name, tenants, owners), LedgerCounter(Ledger(cluster.name))
    reserved = {namespace for kind in ALWAYS for namespace, _ in counter.reserved_before(kind, float("inf"))}

    gaps, summed = set(), defaultdict[int, Counter[str]](Counter)
    for namespace, path in owners.items():
        held = reading.in_namespace.get(namespace, {})
        gaps |= _differences(f"namespace {namespace}", held, counted[namespace], may_exceed=namespace in reserved)
        for pk in lineage_of(path):
            summed[pk].update(held)
    for pk in tenants:
        gaps |= _differences(f"tenant {pk}", reading.used.get(pk, {}), summed[pk], may_exceed=False)
    return gaps


def _differences(whose: str, held: sizes.Size, true: Counter[str], may_exceed: bool) -> set[str]:
    gaps = {key: held.get(key, 0) - true[key] for key in {*held, *true} if kind_of(key) in ALWAYS}
    return {
        f"{whose} has {quantities.readable(key, abs(gap))} too {'much' if gap > 0 else 'little'} of {key}"
        for key, gap in gaps.items()
        if gap < 0 or (gap > 0 and not may_exceed)
    }
