"""Samples of use, for the charts: of each tenant's subtree, and of each namespace."""

from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import BigIntegerField, Max, QuerySet
from django.db.models.fields.json import KeyTextTransform
from django.db.models.functions import Cast

from tenants.clusters.models import Cluster
from tenants.org.locks import lock_tree
from tenants.quota.models import NamespaceSample, UsageSample
from tenants.quota.sizes import Size

STEP = timedelta(minutes=5)
KEPT_FOR = timedelta(days=90)


class Series(NamedTuple):
    model: Any
    owner: str  # the field that says whose use it is

    def steps(self, owner_id: int, cluster: Cluster, key: str, since: datetime) -> list[tuple[datetime, int]]:
        """Each figure holds until the next."""
        figure = Cast(KeyTextTransform(key, "used"), BigIntegerField())
        samples = self.model.objects.filter(cluster=cluster, **{self.owner: owner_id}).values_list("at", figure)
        earlier = [(since, used) for _, used in samples.filter(at__lte=since).order_by("-at")[:1]]
        return [(at, used or 0) for at, used in [*earlier, *samples.filter(at__gt=since).order_by("at")]]

    def latest(self, cluster: Cluster) -> dict[int, Size]:
        newest = self._last_of_each(self.model.objects.filter(cluster=cluster))
        return dict(self.model.objects.filter(pk__in=newest).values_list(self.owner, "used"))

    @transaction.atomic
    def record(self, cluster: Cluster, used: dict[int, Size], now: datetime) -> None:
        """A later figure within the same step replaces the earlier one, which bounds the table's growth."""
        lock_tree()
        at = datetime.fromtimestamp(now.timestamp() // STEP.seconds * STEP.seconds, UTC)
        owners = self.model._meta.get_field(self.owner).related_model.objects.filter(pk__in=used)
        samples = [
            self.model(cluster=cluster, at=at, used=used[pk], **{f"{self.owner}_id": pk})
            for pk in owners.values_list("pk", flat=True)
        ]
        self.model.objects.bulk_create(
            samples, update_conflicts=True, unique_fields=[self.owner, "cluster", "at"], update_fields=["used"]
        )

    def forget_old(self, cluster: Cluster, now: datetime) -> None:
        """Each owner's last old sample stays: it says what was in use at the start of what is kept."""
        old = self.model.objects.filter(cluster=cluster, at__lt=now - KEPT_FOR)
        old.exclude(pk__in=self._last_of_each(old)).delete()

    def _last_of_each(self, samples: QuerySet[Any]) -> QuerySet[Any]:
        return samples.values(self.owner).annotate(last=Max("pk")).values("last")


OF_TENANTS, OF_NAMESPACES = Series(UsageSample, "tenant"), Series(NamespaceSample, "namespace")
