"""What has happened: a person's notifications, and the audit trail."""

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from portal.web.filters import Filters
from portal.web.lookups import actor_of, one
from portal.web.paging import page_of
from tenants.org import audit, notifications


def inbox(request: HttpRequest) -> HttpResponse:
    page = page_of(request, notifications.of(actor_of(request)))
    return render(request, "activity/notifications.html", {"page": page})


def follow(request: HttpRequest, pk: int) -> HttpResponse:
    """Mark one as read, and go where it points."""
    note = one(notifications.of(actor_of(request)), pk)
    notifications.mark_read(actor=actor_of(request), ids=[pk])
    return redirect(note.link)


def read_all(request: HttpRequest) -> HttpResponse:
    notifications.mark_read(actor=actor_of(request))
    return redirect("notifications")


def trail(request: HttpRequest) -> HttpResponse:
    filters = Filters(request)
    words = filters.search("Person, action or subject")
    rows = audit.entries(actor_of(request), filters.subtree())
    if words:
        rows = rows.filter(Q(actor__icontains=words) | Q(action__icontains=words) | Q(subject__icontains=words))
    return render(request, "activity/audit.html", {"page": page_of(request, rows), "filters": filters})
