"""The sample university. Its groups, people, workloads and history are all made up."""

import math
import random
from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple

from django.contrib.auth.hashers import make_password
from django.utils import timezone

from portal.local.seed.workloads import pod
from tenants.clusters import adapter
from tenants.clusters.adapter import Kubernetes
from tenants.clusters.models import Cluster
from tenants.lifecycle.tenants import create_tenant
from tenants.namespaces.actions import create_namespace
from tenants.org import queries
from tenants.org.access import SYSTEM, Actor
from tenants.org.actions.roles import add_member
from tenants.org.actions.tree import rename_tenant
from tenants.org.models import Tenant, User
from tenants.quota import requests
from tenants.quota.actions import set_quota
from tenants.quota.models import NamespaceSample, UsageSample
from tenants.quota.resources import GPU

ROOT = "Sample University"
GIB = 2**30


class Group(NamedTuple):
    parent: str
    cpu: int
    guaranteed: int
    memory_gib: int
    gpus: int


class Person(NamedTuple):
    name: str
    role: str
    tenant: str
    about: str


class Work(NamedTuple):
    tenant: str
    pods: int
    cpu: int
    memory_gib: int
    gpus: int = 0


GROUPS = {
    ROOT: Group("", 320, 0, 1536, 16),
    "Science": Group(ROOT, 200, 120, 1024, 12),
    "Physics": Group("Science", 96, 48, 512, 8),
    "Vision Lab": Group("Physics", 5, 2, 32, 2),
    "Astrophysics": Group("Physics", 64, 24, 384, 4),
    "Quantum Optics": Group("Physics", 48, 8, 192, 2),
    "Biology": Group("Science", 96, 40, 512, 4),
    "Genomics": Group("Biology", 64, 24, 384, 2),
    "Protein Folding": Group("Biology", 40, 8, 192, 4),
    "Chemistry": Group("Science", 48, 16, 192, 2),
    "Engineering": Group(ROOT, 120, 60, 512, 6),
    "Robotics": Group("Engineering", 48, 16, 192, 4),
    "Fluid Dynamics": Group("Engineering", 80, 32, 320, 0),
    "Humanities": Group(ROOT, 24, 8, 96, 1),
    "Digital Archives": Group("Humanities", 16, 4, 64, 1),
}
PEOPLE = {
    "student@example.edu": Person("Sample Student", "member", "Vision Lab", "a member of Vision Lab"),
    "leader@example.edu": Person("Sample Group Leader", "admin", "Vision Lab", "the admin of Vision Lab"),
    "quota@example.edu": Person("Sample Quota Admin", "quota-admin", "Science", "the quota admin of Science"),
    "finance@example.edu": Person("Sample Finance Officer", "finance", ROOT, "finance for the whole university"),
    "postdoc@example.edu": Person("Sample Postdoc", "member", "Genomics", "a member of Genomics"),
}
NAMESPACES = {
    "vision": Work("Vision Lab", 3, 1, 4),
    "vision-training": Work("Vision Lab", 1, 1, 8, 1),
    "sky-survey": Work("Astrophysics", 6, 6, 32),
    "lensing": Work("Astrophysics", 2, 4, 24, 1),
    "photonics": Work("Quantum Optics", 3, 4, 12),
    "sequencing": Work("Genomics", 7, 8, 40),
    "variant-calls": Work("Genomics", 2, 3, 16),
    "folding": Work("Protein Folding", 3, 4, 32, 1),
    "catalysis": Work("Chemistry", 2, 4, 8),
    "grasping": Work("Robotics", 2, 6, 24, 1),
    "wind-tunnel": Work("Fluid Dynamics", 4, 12, 48),
    "manuscripts": Work("Digital Archives", 2, 1, 4),
}


def plant(cluster: Cluster, password: str) -> Callable[[Kubernetes], None]:
    """Make the tree. Gives the step that starts the pods, for when the namespaces are ready."""
    tenants = {ROOT: rename_tenant(actor=SYSTEM, tenant=queries.root(), name=ROOT)}
    for name, group in GROUPS.items():
        if group.parent:
            tenants[name] = create_tenant(actor=SYSTEM, parent=tenants[group.parent], name=name)
        quota = {
            "cpu": {"limit": group.cpu, "guarantee": group.guaranteed},
            "memory": {"limit": f"{group.memory_gib}Gi"},
            GPU: {"limit": group.gpus},
        }
        set_quota(actor=SYSTEM, tenant=tenants[name], cluster=cluster, quota=quota)
    hashed = make_password(password)
    for email, person in PEOPLE.items():
        User.objects.create(email=email, name=person.name, password=hashed)
        add_member(actor=SYSTEM, tenant=tenants[person.tenant], email=email, role=person.role)
    for name, work in NAMESPACES.items():
        create_namespace(actor=SYSTEM, tenant=tenants[work.tenant], cluster=cluster, name=name)
    requests.ask(
        actor=Actor(User.objects.get(email="postdoc@example.edu")),
        tenant=tenants["Genomics"],
        cluster=cluster,
        quota={"cpu": {"limit": 80}},
        until=timezone.now() + timedelta(days=14),
        reason="Sample request: a sequencing run has to be analysed before a paper's deadline.",
    )
    _invent_history(cluster, tenants)
    return _start_pods


def _invent_history(cluster: Cluster, tenants: dict[str, Tenant]) -> None:
    chance, now = random.Random(1), timezone.now()
    samples, own, ids = [], [], dict(cluster.namespaces.values_list("name", "pk"))
    for hours in range(30 * 24, 0, -3):
        used: dict[int, dict[str, int]] = {}
        at = now - timedelta(hours=hours)
        for phase, (name, work) in enumerate(NAMESPACES.items()):
            busy = 0.62 + 0.22 * math.sin(hours / 27 + phase) + 0.1 * math.sin(hours / 3.8) + chance.uniform(-0.1, 0.1)
            pods = min(work.pods, round(work.pods * busy))
            size = {"pods": 1, "cpu": work.cpu * 1000, "memory": work.memory_gib * GIB, GPU: work.gpus}
            here = {key: pods * amount for key, amount in size.items()}
            own.append(NamespaceSample(namespace_id=ids[name], cluster=cluster, at=at, used=here))
            for pk in tenants[work.tenant].lineage:
                total = used.setdefault(pk, {})
                total |= {key: total.get(key, 0) + amount for key, amount in here.items()}
        samples += [UsageSample(tenant_id=pk, cluster=cluster, at=at, used=total) for pk, total in used.items()]
    UsageSample.objects.bulk_create(samples)
    NamespaceSample.objects.bulk_create(own)


def _start_pods(admin: Kubernetes) -> None:
    for namespace, work in NAMESPACES.items():
        for number in range(1, work.pods + 1):
            name = f"{namespace}-{number}"
            admin.create(adapter.POD, pod(namespace, name, str(work.cpu), f"{work.memory_gib}Gi", work.gpus))
