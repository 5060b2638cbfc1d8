"""Dropping history that has had its time. Nothing about money is ever dropped."""

from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import QuerySet

from tenants.org.models import AuditEntry, Notification, Token

# The audit trail's names for what decides who pays, and how much.
ABOUT_MONEY = r"^(grant|rate|split|month|lease|node)\."
# Few enough that writers hardly wait, where they share one lock with this.
BATCH = 2000


def forget_old(now: datetime) -> None:
    _drop(AuditEntry.objects.exclude(action__regex=ABOUT_MONEY), "at", settings.TENURE_KEEP_AUDIT_DAYS, now)
    _drop(Notification.objects.filter(mail_due_at=None), "created_at", settings.TENURE_KEEP_NOTIFICATIONS_DAYS, now)
    _drop(Token.objects.all(), "expires_at", settings.TENURE_KEEP_EXPIRED_TOKENS_DAYS, now)


def _drop(rows: QuerySet[Any], dated_by: str, days: int, now: datetime) -> None:
    if days > 0:
        old = rows.filter(**{f"{dated_by}__lt": now - timedelta(days=days)})
        while batch := list(old.values_list("pk", flat=True)[:BATCH]):
            rows.filter(pk__in=batch).delete()
