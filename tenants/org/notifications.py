"""Telling people things, in the portal and by e-mail."""

import hashlib
import logging
import smtplib
from collections.abc import Iterable
from datetime import datetime, timedelta
from email.utils import parseaddr

from django.conf import settings
from django.core import mail
from django.core.mail.backends.base import BaseEmailBackend
from django.db.models import Q, QuerySet
from django.utils import timezone

from tenants.org.access import Actor, require_writable
from tenants.org.models import Notification, User

log = logging.getLogger(__name__)
MAIL_RETRY = timedelta(minutes=2)


def notify(people: Iterable[User], event: str, title: str, *, link: str, body: str = "") -> None:
    """Call it in the write's transaction. Each person hears of each `event` once, however often it is called."""
    Notification.objects.bulk_create(
        [Notification(user=user, event=event, title=title[:400], body=body, link=link) for user in people],
        ignore_conflicts=True,
    )


def of(actor: Actor) -> QuerySet[Notification]:
    # A person's notifications speak of all their tenants, which a confined token must not see.
    rows = Notification.objects.none() if actor.confined_to else Notification.objects.filter(user=actor.person)
    return rows.order_by("-pk")


def mark_read(*, actor: Actor, ids: Iterable[int] | None = None) -> int:
    require_writable(actor)
    unread = of(actor).filter(read_at=None)
    return (unread if ids is None else unread.filter(pk__in=ids)).update(read_at=timezone.now())


def send_mail(now: datetime) -> None:
    """Send what is due. A row is claimed before it is sent, so runs that overlap never send it twice."""
    due = Notification.objects.filter(mail_due_at__lte=now)
    due.filter(Q(user__is_active=False) | Q(user__email__endswith=".invalid")).update(mail_due_at=None)
    if not (notes := list(due.select_related("user").order_by("pk")[:500])):
        return
    try:
        with mail.get_connection() as connection:
            for note in notes:
                if due.filter(pk=note.pk).update(mail_due_at=timezone.now() + MAIL_RETRY) and _settle(connection, note):
                    Notification.objects.filter(pk=note.pk).update(mail_due_at=None)
    except OSError as error:
        log.warning("The mail server is not taking mail, so notifications wait: %s", error)
        due.update(mail_due_at=timezone.now() + MAIL_RETRY)


def _settle(connection: BaseEmailBackend, note: Notification) -> bool:
    """Whether the message was taken, or refused for good."""
    try:
        connection.send_messages([_message(note)])
    except smtplib.SMTPRecipientsRefused as error:
        log.warning("The mail server refused notification %s: %s", note.pk, error)
        return any(code >= 500 for code, _ in error.recipients.values())
    except smtplib.SMTPDataError as error:
        log.warning("The mail server refused notification %s: %s", note.pk, error)
        return error.smtp_code >= 500
    return True


def _message(note: Notification) -> mail.EmailMessage:
    # A crash between sending and recording sends it again; the same Message-ID lets mailboxes drop the copy.
    identity = hashlib.sha256(f"{note.user.key} {note.event}".encode()).hexdigest()[:32]
    domain = parseaddr(settings.DEFAULT_FROM_EMAIL)[1].rpartition("@")[2]
    return mail.EmailMessage(
        subject="[Tenure] " + " ".join(note.title.split()),
        body="\n\n".join(filter(None, [note.title, note.body, settings.TENURE_URL + note.link])),
        to=[note.user.email],
        headers={"Message-ID": f"<{identity}@{domain}>", "Auto-Submitted": "auto-generated"},
    )
