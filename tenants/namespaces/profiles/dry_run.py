"""Trying a profile on a cluster, as Tenure's own account, with nothing stored."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from tenants.clusters import adapter, labels
from tenants.clusters.adapter import ClusterError, Kind, Kubernetes, Unreachable
from tenants.clusters.install.parts import KEEP
from tenants.clusters.install.profiles import ROLE
from tenants.clusters.labels import Object
from tenants.clusters.models import Cluster
from tenants.clusters.queries import api_of, clusters
from tenants.namespaces import manifests
from tenants.namespaces.models import Namespace, Profile
from tenants.namespaces.profiles import extras
from tenants.org.errors import RuleBroken, Unavailable
from tenants.org.models import Tenant

ALLOW = f"To allow it, give the right in a ClusterRole labelled {labels.AGGREGATE_TO}{ROLE}=true."


class Trial(NamedTuple):
    cluster: str
    answered: bool = True
    error: str = ""


def _check_rights(api: Kubernetes, kind: Kind) -> None:
    """A dry run shows the right to create. Repairing and pruning take more."""
    for verb in KEEP.split():
        wanted = {"verb": verb, "group": kind.api_version.rpartition("/")[0], "resource": kind.plural}
        if not api.may(wanted):
            raise ClusterError(f"Tenure's account may not {verb} {kind.plural} in all namespaces", 403)


def _send(api: Kubernetes, body: Object) -> None:
    key = extras.kind_key(body)
    usual = (manifests.KINDS | {adapter.NAMESPACE.name: adapter.NAMESPACE}).get(key)
    kind = (usual or extras.served_as(api, key))._replace(api_version=body["apiVersion"])
    with adapter.ignoring(409):  # it exists, which the API server looks at last
        api.create(kind, body, dryRun="All", fieldValidation="Strict")
    if not usual:
        _check_rights(api, kind)


def _trial(profile: Profile, cluster: Cluster) -> Trial:
    sample = Namespace(name=labels.PROBE_NAMESPACE, tenant=Tenant(pk=0, slug="dry-run"), profile=profile)
    everyone = [(role, manifests.Person("dry-run", "dry-run@example.invalid")) for role in profile.roles]
    inside = *manifests.guard_rails(sample, cluster), *manifests.access(sample, cluster, everyone)
    for body in (manifests.namespace_object(sample), *inside):
        try:
            _send(api_of(cluster), body)
        except Unreachable as error:
            return Trial(cluster.name, answered=False, error=str(error))
        except ClusterError as error:
            # A refused binding goes on to list every right in the role, which can run to pages.
            said = str(error).partition("\n")[0].rstrip(":.")
            what = f"{body['kind']}/{body['metadata']['name']}" if "namespace" in body["metadata"] else "the labels"
            return Trial(cluster.name, error=f"{what}: {said}." + (f" {ALLOW}" if error.status == 403 else ""))
    return Trial(cluster.name)


def check(profile: Profile, skip_unreachable: bool) -> list[Trial]:
    """On every cluster that the profile is for. Call it outside a transaction: it waits on them."""
    targets = [profile.cluster] if profile.cluster else list(clusters().filter(leaving=False))
    with ThreadPoolExecutor(8) as pool:
        trials = list(pool.map(partial(_trial, profile), targets))
    for trial in trials:
        if trial.answered and trial.error:
            raise RuleBroken(f"{trial.cluster} refused {trial.error}")
    if not skip_unreachable and (silent := [trial for trial in trials if not trial.answered]):
        raise Unavailable(
            f"The profile could not be tried on {silent[0].cluster}. Retry, or skip clusters that do not answer. "
            + silent[0].error
        )
    return trials
