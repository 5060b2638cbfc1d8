"""Form fields that several topics use."""

from datetime import datetime, time
from typing import Any

from django import forms
from django.db.models import Case, Q, QuerySet, When
from django.db.models.functions import Length
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.safestring import SafeString

from portal.web.lookups import actor_of, number_in
from tenants.org import queries as org
from tenants.org.access import Actor, Right
from tenants.org.errors import BadInput
from tenants.org.models import Tenant

MOST_CHOICES = 20


def _choices(rows: QuerySet[Tenant], chosen: int = 0) -> list[tuple[int, str]]:
    """The chosen one, then those nearest the root."""
    first = rows.order_by(Length("path"), "name")
    if chosen:  # apart from the rest, whose order an index holds
        first = rows.filter(Q(pk=chosen) | Q(pk__in=first[:MOST_CHOICES]))
        first = first.order_by(Case(When(pk=chosen, then=0), default=1), Length("path"), "name")
    return [
        (pk, f"{name} (in {parent})" if parent else name)
        for pk, name, parent in first.values_list("pk", "name", "parent__name")[:MOST_CHOICES]
    ]


def _offered(actor: Actor, right: Right, below: int | None) -> QuerySet[Tenant]:
    return org.tenants_with(actor, right) if below is None else org.tenants_below(actor, right, below)


class TenantPicker(forms.Select):
    """A short list, and a search box that refills it."""

    field: "TenantField"

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        chosen = int(value) if str(value).isdecimal() and len(str(value)) < 13 else 0
        context = {
            "name": name,
            "id": attrs["id"],
            "field": self.field,
            "attrs": {**self.attrs, **attrs},
            "chosen": chosen,
            "blank": self.field.empty_label,
            "choices": _choices(self.field.offered, chosen),
        }
        return render_to_string("components/tenant_picker.html", context)


class TenantField(forms.ModelChoiceField[Tenant]):
    """One of the tenants in which the actor holds a right. Any other id is refused in the same words.

    With `below` the right must come from above: it is the id of the tenant that they are all under, or 0 for any.
    """

    def __init__(
        self, actor: Actor, right: Right, blank: str = "Choose a tenant", below: int | None = None, **options: Any
    ) -> None:
        self.right, self.below, self.offered = right, below, _offered(actor, right, below)
        refusal = {"invalid_choice": "Choose a tenant from the list."}
        super().__init__(self.offered, widget=TenantPicker, error_messages=refusal, empty_label=blank, **options)
        self.widget.field = self


def tenant_choices(request: HttpRequest) -> HttpResponse:
    """The picker's search."""
    right = Right.__members__.get(request.GET.get("right", "READ"))
    if right is None:
        raise BadInput("There is no such right.")
    words = search_in(request, "find")
    below = number_in(request, "below")
    choices = _choices(_offered(actor_of(request), right, below).filter(name__icontains=words))
    blank = request.GET.get("blank", "") if not words else "" if choices else "No tenant matches"
    return render(request, "components/tenant_options.html", {"choices": choices, "blank": blank})


def search_in(request: HttpRequest, name: str = "q") -> str:
    return request.GET.get(name, "").replace("\0", "").strip()[:200]


class LastDayField(forms.DateField):
    """A day, taken to its end in the site's time zone."""

    def __init__(self, help_text: str, **options: Any) -> None:
        help_text += f" It ends with that day, in {timezone.get_default_timezone_name()}."
        super().__init__(required=False, widget=forms.DateInput({"type": "date"}), help_text=help_text, **options)

    def clean(self, value: Any) -> datetime | None:
        day = super().clean(value)
        if day and day.year > 9000:
            raise forms.ValidationError("That is too far off.")
        return day and timezone.make_aware(datetime.combine(day, time(23, 59, 59)))


def paragraph(label: str, help_text: str = "", required: bool = True) -> forms.CharField:
    return forms.CharField(label=label, help_text=help_text, required=required, widget=forms.Textarea({"rows": 3}))


def form_of(data: Any, **fields: forms.Field) -> forms.Form:
    """A form whose fields depend on who asks."""
    form = forms.Form(data)
    form.fields.update(fields)
    return form
