"""Form fields for nodes and leases."""

from decimal import Decimal
from typing import Any

from django import forms
from django.conf import settings
from django.db.models import Case, When
from django.utils import timezone

from portal.templatetags.nodes import exactly
from portal.templatetags.wording import sizes
from tenants.nodes import placement, queries
from tenants.nodes.models import Node
from tenants.org.access import Actor

MOST_CHOICES = 100
NOTICES = (0, 300, 3600, 4 * 3600, 86400, 3 * 86400, 7 * 86400, 30 * 86400)


class NodesField(forms.ModelMultipleChoiceField[Node]):
    """The node, ticked, and the others of its owner that the actor may know of."""

    def __init__(self, actor: Actor, node: Node, **options: Any) -> None:
        rows = queries.leasable_with(actor, node).order_by(Case(When(pk=node.pk, then=0), default=1), "name")
        super().__init__(rows, widget=forms.CheckboxSelectMultiple, initial=[node.pk], **options)
        self.widget.choices = [(row.pk, f"{row.name}: {sizes(row.allocatable)}") for row in rows[:MOST_CHOICES]]


class PriceField(forms.DecimalField):
    def __init__(self, label: str, help_text: str, places: int = 4, **options: Any) -> None:
        label = f"{label}, in {settings.TENURE_CURRENCY}"
        bounds: dict[str, Any] = {"min_value": Decimal(0), "max_digits": 14, "decimal_places": places}
        super().__init__(label=label, help_text=help_text, required=False, **bounds, **options)


class MomentField(forms.DateTimeField):
    def __init__(self, label: str, help_text: str = "", **options: Any) -> None:
        super().__init__(
            label=f"{label}, in {timezone.get_default_timezone_name()}",
            help_text=help_text,
            widget=forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M"),
            **options,
        )


class NoticeField(forms.TypedChoiceField):
    def __init__(self, seconds: int, help_text: str) -> None:
        """Offers the usual lengths, and `seconds`, which is chosen."""
        choices = [(length, exactly(length)) for length in sorted({*NOTICES, seconds})]
        super().__init__(label="Notice for a recall", choices=choices, coerce=int, initial=seconds, help_text=help_text)


class LabelsField(forms.CharField):
    def __init__(self) -> None:
        help_text = f"One key=value on a line. On the node, each key starts with {placement.ADMIN_PREFIX}"
        super().__init__(required=False, widget=forms.Textarea({"rows": 2}), help_text=help_text)

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(f"{key}={text}" for key, text in value.items()) if isinstance(value, dict) else value

    def to_python(self, value: Any) -> Any:
        pairs = (line.partition("=") for line in (value or "").splitlines() if line.strip())
        return {key.strip().removeprefix(placement.ADMIN_PREFIX): text.strip() for key, _, text in pairs}

    def has_changed(self, initial: Any, data: Any) -> bool:
        return (initial or {}) != self.to_python(data)
