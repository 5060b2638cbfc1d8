"""The form of limits and guarantees by resource, for delegating, asking and approving."""

from collections.abc import Iterable, Mapping
from typing import Any

from django import forms
from django.forms.utils import flatatt
from django.utils.html import format_html
from django.utils.safestring import SafeString

from tenants.quota import figures, resources
from tenants.quota.figures import Figures
from tenants.quota.queries import Standing

Typed = dict[str, dict[str, str | None]]
Standings = Mapping[str, Standing]
PARTS = ("limit", "guarantee")


class Cell(forms.TextInput):
    """An input in a table. A form has dozens, and Django's three templates for each took a third of the page's time."""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        given = {"name": name, "value": self.format_value(value), **self.attrs, **(attrs or {})}
        return format_html('<input type="{}"{}>', self.input_type, flatatt(given))


class _Seen(Cell):
    input_type = "hidden"


class _Figure(forms.CharField):
    hidden_widget = _Seen


class FiguresForm(forms.Form):
    """Fields are named `limit:cpu`. One more row, `limit:` and `guarantee:`, is for the resource named in `other`."""

    other = forms.CharField(
        required=False,
        widget=Cell({"class": "form-control", "aria-label": "Another resource", "placeholder": "Another"}),
    )

    def __init__(
        self, data: Any, names: Iterable[str], initial: Figures, priority_class: str = "", parts: Iterable[str] = PARTS
    ) -> None:
        super().__init__(data)
        self.priority_class, self.parts = priority_class, list(parts)
        # A row that was shown stays, even if its allocation has gone since.
        sent = [name.removeprefix("limit:") for name in data or () if name.startswith("limit:")]
        offered = {*names, *initial, *(resources.canonical(name) for name in sent[: figures.MOST_RESOURCES] if name)}
        self.names = sorted(
            (name for name in offered if not priority_class or resources.kind_of(name) == resources.PODS),
            key=resources.in_order,
        )
        written = figures.written(initial)
        for name in [*self.names, ""]:
            for part in self.parts:
                label = f"{resources.title(name) or 'Other'} {part}"
                value = written.get(name, {}).get(part)
                self.fields[f"{part}:{name}"] = _Figure(
                    required=False,
                    initial=None if (part, value) == ("guarantee", "0") else value,
                    # Changes are told from what this person saw, so another's edit meanwhile is not undone.
                    show_hidden_initial=True,
                    widget=Cell({"class": "form-control", "aria-label": label, "autocomplete": "off"}),
                )

    def clean(self) -> None:
        other = self.cleaned_data.get("other")
        if any(self.cleaned_data.get(f"{part}:") for part in self.parts) != bool(other):
            self.add_error("other", "Give both the resource’s name and a figure.")
        elif any(self.cleaned_data.get(f"{part}:{other}") for part in self.parts if other):
            self.add_error("other", f"{other} has a row above. Use that one.")

    def _typed(self, fields: Iterable[str]) -> Typed:
        typed: Typed = {}
        for field in fields:
            part, _, name = field.partition(":")
            if part in self.parts and (name := name or self.cleaned_data["other"]):
                typed.setdefault(name, {})[part] = self.cleaned_data[field] or None
        return typed

    def changed(self) -> Typed:
        """What was edited. An emptied field unsets its figure."""
        return self._typed(self.changed_data)

    def filled(self) -> Typed:
        return self._typed(field for field, value in self.cleaned_data.items() if value)

    def rows(self, own: Standings | None = None, above: Standings | None = None) -> list[dict[str, Any]]:
        """The fields by resource, beside where the tenant and its parent stand."""
        keys = {name: resources.scoped(name, self.priority_class) for name in self.names}
        return [
            {
                "name": name,
                "fields": [self[f"{part}:{name}"] for part in self.parts],
                "standing": (own or {}).get(keys.get(name, "")),
                "above": (above or {}).get(keys.get(name, "")),
            }
            for name in [*self.names, ""]
        ]
