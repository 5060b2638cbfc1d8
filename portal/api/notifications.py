"""The caller's notifications."""

from django.conf import settings
from django.db.models import QuerySet
from rest_framework import serializers

from portal.api.conventions.calls import Topic, call, listing
from portal.api.conventions.paging import LARGEST_SIZE, Filters
from portal.api.conventions.shapes import Answer, Input, Moment, Search, TextOrNull
from tenants.org import notifications
from tenants.org.models import Notification


class NotificationAnswer(Answer):
    id = serializers.IntegerField()
    title = serializers.CharField()
    body = TextOrNull()
    url = serializers.SerializerMethodField(help_text="Its page in the dashboard.")
    created_at = Moment()
    read_at = Moment(allow_null=True)

    def get_url(self, note: Notification) -> str:
        return settings.TENURE_URL + note.link


class MarkedAnswer(Answer):
    marked = serializers.IntegerField(help_text="How many were unread until now.")


class NotificationFilters(Filters):
    search = Search("title", "body")
    unread = serializers.BooleanField(source="read_at__isnull", required=False)


class Marking(Input):
    ids = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=2**63 - 1),
        max_length=LARGEST_SIZE,
        required=False,
        help_text="All, unless given. Any that are not the caller's are passed over.",
    )


class Notifications(Topic):
    @listing(NotificationAnswer, NotificationFilters, order="-pk")
    def list_notifications(self) -> QuerySet[Notification]:
        """Newest first. A token that is confined to a subtree sees none."""
        return notifications.of(self.actor)

    @call(MarkedAnswer, body=Marking)
    def mark_notifications_read(self, ids: list[int] | None = None) -> dict[str, int]:
        """Mark some or all as read."""
        return {"marked": notifications.mark_read(actor=self.actor, ids=ids)}
