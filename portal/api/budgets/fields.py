"""Money in bodies and answers."""

from decimal import Decimal
from typing import Any

from django.conf import settings
from rest_framework import serializers

from tenants.budgets.money import price_text


class Money(serializers.CharField):
    """A decimal string. What comes in is checked by the action that takes it."""

    def __init__(self, help_text: str = "A decimal string, such as 1200.50.", **options: Any) -> None:
        super().__init__(help_text=help_text, **options)

    def to_internal_value(self, data: Any) -> str:
        return super().to_internal_value(str(data) if isinstance(data, Decimal) else data)

    def to_representation(self, value: Any) -> str:
        return f"{value:f}"


class Price(Money):
    def to_representation(self, value: Any) -> str:
        return price_text(value)


class Currency(serializers.CharField):
    def get_attribute(self, instance: Any) -> str:
        return settings.TENURE_CURRENCY
