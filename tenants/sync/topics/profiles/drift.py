"""Noticing changes to profiles' extra objects, whose kinds are known only while running."""

from django.db import transaction

from tenants.clusters import adapter
from tenants.clusters.following import Mirror
from tenants.namespaces import fingerprints, manifests
from tenants.namespaces.models import Namespace, Profile
from tenants.namespaces.profiles import extras
from tenants.org.locks import lock_tree
from tenants.org.pushes import wake
from tenants.sync.observer.drift import CHUNK, is_being_pushed
from tenants.sync.topics.base import Observing


class ExtraDrift:
    def __init__(self, session: Observing) -> None:
        self.session = session
        self._mirrors: dict[str, Mirror[str]] = {}
        self._unlisted: set[str] = set()
        self._to_check: set[str] = set()

    def check(self) -> None:
        self._follow_new_kinds()
        ready = {kind: mirror for kind, mirror in self._mirrors.items() if mirror.ready}
        fresh = {namespace for mirror in ready.values() for namespace, _ in mirror.take_changes()}
        # A change is looked at one round later, by when the worker that made it has recorded it.
        self._to_check, names = self._to_check | fresh, sorted(self._to_check - fresh)[:CHUNK]
        if not (names and ready):
            return
        live: dict[str, dict[str, str]] = {name: {} for name in names}
        for kind, mirror in ready.items():
            for (namespace, name), fingerprint in mirror.all().items():
                live.get(namespace, {})[f"{kind}/{name}"] = fingerprint
        rows = list(self.session.cluster.namespaces.filter(name__in=names, is_foreign=False))
        drifted = [
            row.pk
            for row in rows
            if not is_being_pushed(row)
            and live[row.name] != {key: was for key, (_, was) in row.applied.items() if key.partition("/")[0] in ready}
        ]
        if drifted:
            with transaction.atomic():
                lock_tree()
                Namespace.objects.filter(pk__in=drifted).want_push(suspect=True)
            wake("tenure.push_cluster", self.session.cluster.pk)
        self._to_check -= set(names) - {row.name for row in rows if is_being_pushed(row)}

    def _follow_new_kinds(self) -> None:
        cluster, api = self.session.cluster, self.session.api
        for profile in Profile.objects.exclude(extra_objects=""):
            kinds = {kind for kind, _ in extras.named(profile.extra_objects)} - {*manifests.KINDS, *self._mirrors}
            if kinds and cluster.namespaces.filter(profile=profile).exists():
                for kind in kinds:
                    with adapter.ignoring(404):  # the namespaces that want it show that as their error
                        served, self._mirrors[kind] = extras.served_as(api, kind), Mirror(fingerprints.stored)
                        self.session.follow(served, self._mirrors[kind], labelSelector=extras.EXTRA)
                        self._unlisted.add(kind)
        if listed := {kind for kind in self._unlisted if self._mirrors[kind].ready}:
            # What went missing while nobody watched raises no event.
            self._to_check |= set(cluster.namespaces.exclude(profile=None).values_list("name", flat=True))
            self._unlisted -= listed
