"""The parts that bodies, filters and answers are declared with."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import reduce
from operator import or_
from typing import Any, TypeVar

from django.db.models import Model, Q, QuerySet
from django.utils import timezone
from rest_framework import serializers

from tenants.clusters.models import Cluster
from tenants.clusters.queries import clusters
from tenants.org import queries as org
from tenants.org.access import Actor
from tenants.org.errors import NotFound

Row = TypeVar("Row", bound=Model)
MOST_UNKNOWN_NAMED = 20
YEARS = range(1970, 3000)


def find(rows: QuerySet[Row], field: str | None = None, **lookup: object) -> Row:
    """`rows` are those that the caller may see, so one that is hidden reads like one that is missing."""
    try:
        return rows.get(**lookup)
    except rows.model.DoesNotExist:  # type: ignore[attr-defined]
        raise NotFound(f"There is no such {rows.model._meta.verbose_name}.", field=field) from None


class Input(serializers.Serializer):
    """A body or a query string. A name that it does not know is refused: ignoring a slip would do something else."""

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping) and (unknown := [name for name in data if name not in self.fields]):
            hint = f"This call takes {', '.join(self.fields)}." if self.fields else "This call takes none."
            raise serializers.ValidationError(
                {name[:50]: [f"Unknown field. {hint}"] for name in unknown[:MOST_UNKNOWN_NAMED]}, "unknown"
            )
        return super().to_internal_value(data)


class DryRun(Input):
    dry_run = serializers.BooleanField(default=False, help_text="Change nothing, and give a preview instead.")


class Answer(serializers.Serializer):
    """How a row is shown."""

    @property
    def actor(self) -> Actor:
        return self.context["actor"]

    def gather(self, rows: Sequence[Any]) -> None:
        """Read, for all the rows at once, what they do not carry themselves."""

    @classmethod
    def of(cls, rows: Sequence[Any], actor: Actor) -> list[Any]:
        answer = cls(context={"actor": actor})
        answer.gather(rows)
        return [answer.to_representation(row) for row in rows]


class TextOrNull(serializers.CharField):
    """Text that is stored as empty when unset, and shown as null like all else that is unset."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_null=True, **options)

    def get_attribute(self, instance: Any) -> Any:
        return super().get_attribute(instance) or None


class Person(Answer):
    id = serializers.IntegerField()
    email = serializers.CharField()
    name = TextOrNull()


class Named(Answer):
    id = serializers.IntegerField()
    name = serializers.CharField()


class Id(serializers.IntegerField):
    """An id, which becomes its row among those that the caller may see."""

    def __init__(self, rows: Callable[[Actor], QuerySet[Any]], **options: Any) -> None:
        self.rows = rows
        super().__init__(**options)

    def to_internal_value(self, data: Any) -> Any:
        return find(self.rows(self.context["actor"]), self.field_name, pk=super().to_internal_value(data))


class Under(Id):
    """A filter for a subtree. `through` leads from the listed rows to their tenant."""

    def __init__(self, through: str = "tenant__") -> None:
        hint = "Only what belongs to this tenant or to one below it."
        super().__init__(org.tenants, source=f"{through}path__startswith", required=False, help_text=hint)

    def to_internal_value(self, data: Any) -> Any:
        return super().to_internal_value(data).path


class ClusterName(serializers.CharField):
    def run_validation(self, data: Any = serializers.empty) -> Cluster:
        return find(clusters(), self.field_name, name=super().run_validation(data))


class Search(serializers.CharField):
    """A filter for rows that hold every word in one of the columns."""

    def __init__(self, *columns: str) -> None:
        self.columns = columns
        super().__init__(required=False, allow_blank=True, max_length=200, help_text="Words to look for, in any case.")

    def run_validation(self, data: Any = serializers.empty) -> Q:
        words = super().run_validation(data).split()
        return Q(*(reduce(or_, (Q((f"{column}__icontains", word)) for column in self.columns)) for word in words))


class Whether(serializers.BooleanField):
    """A filter for rows that meet a condition, or with `false` for the rest."""

    def __init__(self, condition: Callable[[Actor], Q], help_text: str) -> None:
        self.condition = condition
        super().__init__(required=False, help_text=help_text)

    def to_internal_value(self, data: Any) -> Any:
        met = self.condition(self.context["actor"])
        return met if super().to_internal_value(data) else ~met


class Moment(serializers.DateTimeField):
    """A time that leaves room for arithmetic and for changes of zone."""

    def to_internal_value(self, value: Any) -> datetime:
        moment = super().to_internal_value(value)
        if moment.year not in YEARS:
            raise serializers.ValidationError(f"Give a time in the years {YEARS[0]} to {YEARS[-1]}.")
        return moment

    def to_representation(self, value: datetime) -> str:
        # As DRF writes it, without its checks of a time that the database has given: a list writes hundreds.
        return value.astimezone(timezone.get_default_timezone()).isoformat().replace("+00:00", "Z")
