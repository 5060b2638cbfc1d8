"""The filter bar above a list. Its state is the page's address."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from django import forms
from django.http import HttpRequest

from portal.web.fields import TenantField, form_of, search_in
from portal.web.lookups import actor_of, number_in, tenant_of
from tenants.org.access import Right
from tenants.org.errors import BadInput
from tenants.org.models import Tenant


class Control(NamedTuple):
    name: str
    label: str
    value: str
    choices: dict[str, str] | None = None  # None for a search box


@dataclass
class Filters:
    """Each call adds a control to the bar, and gives its value."""

    request: HttpRequest
    controls: list[Control] = field(default_factory=list)
    picker: forms.BoundField | None = None

    def search(self, label: str) -> str:
        self.controls.append(Control("q", label, search_in(self.request)))
        return self.controls[-1].value

    def choice(self, name: str, label: str, choices: Iterable[tuple[str, str]], value: str | None = None) -> str:
        offered = dict(choices)
        value = self.request.GET.get(name, "") if value is None else value
        if value not in offered:
            raise BadInput(f"In the address, {name} is not one of those that the page offers.")
        self.controls.append(Control(name, label, value, offered))
        return value

    def subtree(self) -> Tenant | None:
        pk = number_in(self.request, "under")
        under = TenantField(actor_of(self.request), Right.READ, "Everywhere", label="In and below", initial=pk)
        under.required, under.widget.attrs["class"] = False, "form-select"
        self.picker = form_of(None, under=under)["under"]
        return tenant_of(self.request, pk) if pk else None
