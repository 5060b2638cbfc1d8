"""The one small university, and the one cast of people, that in-process tests share.

Organisation ─┬─ Science ─┬─ Physics ─┬─ Vision Lab   (namespaces vision, vision-data)
              │           │           └─ Optics       (namespace optics)
              │           └─ Chemistry
              └─ Humanities ── History                (namespace history)
"""

import itertools
import time

from django.conf import settings

from portal.local.processes import free_port
from tenants.clusters import certificates
from tenants.clusters.actions import register_cluster
from tenants.clusters.models import Cluster, Webhooks
from tenants.lifecycle.tenants import create_tenant
from tenants.namespaces.actions import create_namespace
from tenants.namespaces.models import Namespace, State
from tenants.org import queries
from tenants.org.access import SYSTEM, Actor
from tenants.org.actions.roles import add_member
from tenants.org.models import User
from tenants.quota.actions import set_quota
from tenants.quota.ledger import counter
from tenants.quota.ledger.connection import Ledger
from tenants.sync.ledger import push_ledger

_versions = itertools.count(1)


def acting(user):
    return Actor(User.objects.get(pk=user.pk))


def pod(namespace, name, cpu="1", uid=None, **requests):
    metadata = {"namespace": namespace, "name": name, "uid": uid or name, "resourceVersion": str(next(_versions))}
    container = {"name": "main", "image": "busybox", "resources": {"requests": {"cpu": cpu, **requests}}}
    return {"metadata": metadata, "spec": {"containers": [container]}}


class Campus:
    def __init__(self):
        self.root = queries.root()
        self.science = self.tenant(self.root, "Science")
        self.physics = self.tenant(self.science, "Physics")
        self.vision = self.tenant(self.physics, "Vision Lab")
        self.optics = self.tenant(self.physics, "Optics")
        self.chemistry = self.tenant(self.science, "Chemistry")
        self.humanities = self.tenant(self.root, "Humanities")
        self.history = self.tenant(self.humanities, "History")

        # Nothing listens at this address: whatever needs an API server is tested in tests/cluster.
        server, ca = f"https://127.0.0.1:{free_port()}", certificates.authority(settings.TENURE_TLS_DIR)
        self.cluster = register_cluster(actor=SYSTEM, name="main", server=server, ca=ca, token="not-a-real-token")
        self.vision_ns = self.namespace(self.vision, "vision")
        self.vision_data_ns = self.namespace(self.vision, "vision-data")
        self.optics_ns = self.namespace(self.optics, "optics")
        self.history_ns = self.namespace(self.history, "history")

        self.operator = User.objects.create(email="operator@example.edu", is_operator=True)
        self.dean = self.person("dean", "quota-admin", self.science)
        self.head = self.person("head", "admin", self.physics)
        self.leader = self.person("leader", "admin", self.vision)
        self.student = self.person("student", "member", self.vision)
        self.viewer = self.person("viewer", "viewer", self.vision)
        self.bursar = self.person("bursar", "finance", self.science)
        self.visitor = self.person("visitor", "member", self.vision, namespace_id=self.vision_ns.pk)
        self.historian = self.person("historian", "admin", self.humanities)
        self.stranger = User.objects.create(email="stranger@example.edu")

    def tenant(self, parent, name):
        return create_tenant(actor=SYSTEM, parent=parent, name=name)

    def namespace(self, tenant, name):
        return create_namespace(actor=SYSTEM, tenant=tenant, cluster=self.cluster, name=name)

    def person(self, name, role, tenant, **more):
        return add_member(actor=SYSTEM, tenant=tenant, email=f"{name}@example.edu", role=role, **more).user

    def quota(self, tenant, limit, guarantee=None, resource="cpu"):
        quota = {resource: {"limit": limit, "guarantee": guarantee}}
        set_quota(actor=SYSTEM, tenant=tenant, cluster=self.cluster, quota=quota)

    def sync(self, *pods):
        """Do to the database and the ledger what workers and the observer would, on a cluster holding these pods."""
        Cluster.objects.update(webhooks=Webhooks.ENFORCING)
        Namespace.objects.filter(state=State.PENDING).update(state=State.READY, uid="uid", pushed=1, wanted=1)
        self.cluster.refresh_from_db()
        push_ledger(self.cluster)
        self.cluster.refresh_from_db()
        observer = counter.Counter(Ledger(self.cluster.name))
        observer.settle("pods", [counter.present("pods", found, time.time()) for found in pods])
        for kind in ("pods", "persistentvolumeclaims", "services"):
            observer.finish_recount(kind, {found["metadata"]["uid"] for found in pods})
        return observer
