"""Form fields for money and billing dates. The actions check what is typed."""

from datetime import datetime
from typing import Any

from django import forms
from django.conf import settings

from tenants.budgets import calendar


def amount(label: str, help_text: str = "", **options: Any) -> forms.CharField:
    return forms.CharField(label=f"{label} ({settings.TENURE_CURRENCY})", help_text=help_text, **options)


def day(label: str, help_text: str = "", **options: Any) -> forms.DateField:
    return forms.DateField(label=label, help_text=help_text, widget=forms.DateInput({"type": "date"}), **options)


class StartField(forms.DateField):
    """The first moment of a day in the billing time zone. Empty means now."""

    def __init__(self, help_text: str) -> None:
        hint = f"From the start of that day in {settings.TENURE_BILLING_TIME_ZONE}, or if empty from now. {help_text}"
        super().__init__(label="Starts on", required=False, help_text=hint, widget=forms.DateInput({"type": "date"}))

    def clean(self, value: Any) -> datetime | None:
        chosen = super().clean(value)
        if chosen and not calendar.EARLIEST <= chosen <= calendar.LATEST:
            raise forms.ValidationError("That is too far off.")
        return chosen and calendar.moment(calendar.start_of(chosen))
