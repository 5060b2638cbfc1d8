"""Following what runs on each node: for the pages, for finding trespassers, and for counting hours."""

import threading
import time
from collections import defaultdict

from django.db import transaction
from django.db.models import Count, F, Max, Q
from django.utils import timezone

from tenants.clusters.labels import Object
from tenants.nodes import holders, occupancy
from tenants.nodes.models import Node, NodeDay
from tenants.nodes.occupancy import Occupant
from tenants.org.locks import lock_tree
from tenants.quota.ledger import reader
from tenants.sync.topics.base import Observing
from tenants.sync.topics.nodes import pushing

COUNT_SECONDS = 60


class Occupants:
    """A tap on the watch of pods."""

    def __init__(self, session: Observing) -> None:
        self.session, self._lock = session, threading.Lock()
        self._on: dict[str, dict[str, Occupant]] = defaultdict(dict)
        self._changed: set[str] = set()
        self._seeing = False
        self._stamp: str | None = None
        self._uses: dict[int, str] = {}  # what each owned node is doing, by id
        self._seconds: dict[tuple[int, str], float] = defaultdict(float)
        self._ticked = self._stored = time.monotonic()

    def list_began(self) -> None:
        with self._lock:
            self._seeing = False
            self._changed |= self._on.keys()
            self._on.clear()

    def saw(self, found: Object, deleted: bool) -> None:
        if node := found["spec"].get("nodeName"):
            uid, pod = found["metadata"]["uid"], None if deleted else occupancy.occupant(found)
            with self._lock:
                if self._on[node].pop(uid, None) != pod:
                    self._changed.add(node)
                if pod:
                    self._on[node][uid] = pod
                elif not self._on[node]:
                    del self._on[node]

    def list_ended(self) -> None:
        self._seeing, self._stamp = True, None

    def went_blind(self) -> None:
        self._seeing = False

    def run_once(self) -> None:
        self._count_time()
        if not self._seeing:
            return
        cluster = self.session.cluster
        # The stamp changes with every write to the tree, any of which may have changed who may be where.
        inventory = cluster.nodes.aggregate(Max("pk"), there=Count("pk", filter=Q(present=True)))
        stamp = f"{reader.read(cluster.name).meta.get('stamp')} {inventory}"
        everything, self._stamp = stamp != self._stamp, None
        with self._lock:
            changed, self._changed = self._changed, set()
        if everything or changed:
            rows = cluster.nodes.all() if everything else cluster.nodes.filter(name__in=changed)
            nodes = list(rows.only("name", "cluster", "present", "owner", "lend_when_idle", "stayers", "due_at"))
            with self._lock:
                there = {node.name: list(self._on.get(node.name, {}).values()) for node in nodes}
            occupancy.store(cluster.name, there, whole=everything)
            if everything:
                self._uses = {}
            self._judge([node for node in nodes if node.owner_id or any(pod.guest for pod in there[node.name])], there)
        self._stamp = stamp

    def _judge(self, nodes: list[Node], there: dict[str, list[Occupant]]) -> None:
        now, troubled = timezone.now(), []
        phases = holders.phases(nodes, now)
        tenants = pushing.homes(self.session.cluster, {pod.namespace for n in nodes for pod in there[n.name]})
        for node in nodes:
            phase, pods = phases[node.pk], [pod for pod in there[node.name] if pod.namespace in tenants]
            leaving = pushing.unwelcome(node, phase, pods, tenants)
            # During a handover, the news is that the node is clear. At other times, that it is not.
            if pushing.dawdling(pods, tenants) or (not leaving if phase.lease else leaving):
                troubled.append(node.pk)
            if not (node.owner_id and node.present):
                continue
            if any(phase.holder in tenants[pod.namespace].lineage and not pod.guest for pod in pods):
                self._uses[node.pk] = "owner" if phase.holder == node.owner_id else "borrower"
            else:
                self._uses[node.pk] = "guest" if pods else "idle"
        if troubled:
            Node.objects.filter(pk__in=troubled).update(due_at=now)

    def _count_time(self) -> None:
        now = time.monotonic()
        for doing in self._uses.items() if self._seeing else ():
            self._seconds[doing] += now - self._ticked
        self._ticked = now
        if self._seconds and now - self._stored >= COUNT_SECONDS:
            with transaction.atomic():
                lock_tree()
                today = timezone.localdate()
                known = Node.objects.filter(pk__in={pk for pk, _ in self._seconds}).values_list("pk", flat=True)
                NodeDay.objects.bulk_create([NodeDay(node_id=pk, day=today) for pk in known], ignore_conflicts=True)
                for (pk, use), seconds in self._seconds.items():
                    NodeDay.objects.filter(node=pk, day=today).update(**{use: F(use) + seconds})
            self._seconds, self._stored = defaultdict(float), now
