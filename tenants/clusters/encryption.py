"""Secrets at rest. Every field that holds one is named `sealed_*`, which is how a change of key finds it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.apps import apps
from django.conf import settings
from django.db import models, transaction

from tenants.org import audit
from tenants.org.access import SYSTEM
from tenants.org.errors import RuleBroken
from tenants.org.locks import lock_tree


def _keys() -> MultiFernet:
    return MultiFernet([Fernet(key) for key in settings.TENURE_ENCRYPTION_KEYS])


def seal(secret: str) -> str:
    return _keys().encrypt(secret.encode()).decode()


def unseal(sealed: str) -> str:
    return _keys().decrypt(sealed).decode()


class Stored(NamedTuple):
    model: type[models.Model]
    pk: Any
    field: str
    sealed: str

    def __str__(self) -> str:
        return f"{self.field} of {self.model._meta.label} {self.pk}"

    @property
    def key(self) -> int | None:
        """The place in the settings of the key that opens it."""
        for place, key in enumerate(settings.TENURE_ENCRYPTION_KEYS):
            try:
                Fernet(key).decrypt(self.sealed)
            except InvalidToken:
                continue
            return place
        return None


def stored() -> Iterator[Stored]:
    for model in apps.get_models():
        for name in (field.name for field in model._meta.fields if field.name.startswith("sealed_")):
            rows = model._base_manager.order_by("pk").values_list("pk", name)
            yield from (Stored(model, pk, name, sealed) for pk, sealed in rows if sealed)


def require_readable() -> None:
    if lost := [str(secret) for secret in stored() if secret.key is None]:
        more = f" and {len(lost) - 3} more" if len(lost) > 3 else ""
        raise RuleBroken(
            f"No key in TENURE_ENCRYPTION_KEYS opens {', '.join(lost[:3])}{more}. Add the key that was in use then."
        )


@transaction.atomic
def reseal() -> int:
    """Bring every secret under the first key, so that the others can be dropped. Gives how many were not."""
    lock_tree()
    require_readable()
    old = [secret for secret in stored() if secret.key != 0]
    for model, pk, field, sealed in old:
        # One that a worker has replaced meanwhile stays as it is.
        model._base_manager.filter(pk=pk, **{field: sealed}).update(**{field: seal(unseal(sealed))})
    if old:
        audit.record(SYSTEM, "secrets.resealed", None, "The encryption key", new={"secrets": len(old)})
    return len(old)
