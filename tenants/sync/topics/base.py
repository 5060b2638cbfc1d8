"""The points at which a topic takes part in syncing. Each does nothing unless the topic overrides it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import Protocol

from tenants.clusters.adapter import Kind, Kubernetes
from tenants.clusters.following import Listener
from tenants.clusters.labels import Object
from tenants.clusters.models import Cluster
from tenants.clusters.webhooks import Hooks
from tenants.namespaces.models import Namespace
from tenants.quota.ledger.policy import Policy


class Tap(Protocol):
    """Hears what the observer's one watch of a counted kind hears. It runs in that watch's thread, so must be quick."""

    def list_began(self) -> None: ...

    def saw(self, found: Object, deleted: bool) -> None: ...

    def list_ended(self) -> None:
        """Whatever was not seen since `list_began` is gone, and from now on no change is missed."""

    def went_blind(self) -> None:
        """The watch broke. Changes are missed until the next `list_ended`."""


class Observing(Protocol):
    """One cluster's observer, as topics see it. It is thrown away whenever its turn or the ledger is lost."""

    cluster: Cluster  # read again twice a second, but for rests
    api: Kubernetes

    def follow(self, kind: Kind, listener: Listener, **selectors: str) -> None: ...

    def tap(self, kind: str, tap: Tap) -> None:
        """`kind` is `pods`, `persistentvolumeclaims` or `services`."""

    def repeat(self, step: Callable[[], None], seconds: float, *, rests: bool = True) -> None:
        """In a thread of its own, which outlives errors of the cluster and of the database.

        While nothing is written or seen to change, a step that `rests` runs only every 8 s.
        """


@dataclass
class Extras:
    """What a topic adds to one Namespace object."""

    labels: dict[str, str] = field(default_factory=dict)
    annotations: dict[str, str] = field(default_factory=dict)
    closed: bool = False  # nobody is bound in it, whatever their roles
    wait: str = ""  # why a new namespace must not be opened to its people yet


class Topic:
    def shape(self, cluster: Cluster, policy: Policy, now: datetime) -> None:
        """Add to what the ledger is about to be given. Runs after every `needs_push`, so must be quick.

        The policy may be a part of the tree. Raise NeedsWholeTree if that will not do.
        """

    def webhooks(self, cluster: Cluster) -> Hooks:
        """Webhooks beyond the ledger's own. Runs in every sweep."""
        return Hooks([], [])

    def extras(self, cluster: Cluster, rows: Collection[Namespace], now: datetime) -> dict[int, Extras]:
        """By namespace id. When these change, the topic calls `needs_push(tenant)`."""
        return {}

    def tree_changed(self) -> None:
        """Writes have been committed, and the ledgers are about to get them. Mark what they may have made due."""

    def is_due(self, cluster: Cluster, now: datetime) -> bool:
        """Whether `push` has work. It must turn false once `push` has run, also for a while if that failed."""
        return False

    def push(self, cluster: Cluster) -> None:
        """Write to the cluster, on its worker's turn and before namespaces. The topic records its own errors."""

    def leave(self, cluster: Cluster) -> bool:
        """Remove what the topic put in a cluster that is being detached. Gives whether all of it is gone."""
        return True

    def sweep(self, now: datetime) -> None:
        """Follow the clock. Runs every 5 s, maybe twice at once: wake a task for anything slow."""

    def observe(self, session: Observing) -> None:
        """Start following what the topic needs to see."""
