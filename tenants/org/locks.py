"""The one lock that writes take."""

from django.db import models

from tenants.org.errors import NotFound
from tenants.org.models import Tenant


def lock_tree(*rows: models.Model | None) -> None:
    """Wait for other writers, then read the given rows again in place. Held until the transaction ends.

    Nearly every rule spans levels, and writes are rare and short, so they all queue on the root's row. SQLite has no
    row locks and needs none: its transactions are IMMEDIATE.
    """
    list(Tenant.objects.select_for_update(no_key=True).filter(parent=None).values_list("pk"))
    for row in filter(None, rows):
        try:
            row.refresh_from_db()
        except models.ObjectDoesNotExist:
            raise NotFound(f"There is no such {row._meta.verbose_name}.") from None
