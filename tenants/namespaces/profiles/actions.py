"""Defining, changing and deleting profiles."""

import copy
from typing import Any

from django.db import transaction

from tenants.namespaces.models import Profile
from tenants.namespaces.profiles import dry_run
from tenants.namespaces.profiles.rules import CLEANERS
from tenants.org import audit
from tenants.org.access import Actor, require_operator
from tenants.org.errors import RuleBroken
from tenants.org.locks import lock_tree
from tenants.org.pushes import needs_push

_WORDS_ONLY = {"name", "description"}


def _described(profile: Profile) -> dict[str, Any]:
    return {field: getattr(profile, field) for field in CLEANERS} | {
        "cluster": profile.cluster and profile.cluster.name
    }


def _drafted(profile: Profile, settings: dict[str, Any]) -> Profile:
    draft = copy.copy(profile)
    for field, value in settings.items():
        setattr(draft, field, CLEANERS[field](value))
    _check_fits(draft)
    return draft


def _check_fits(draft: Profile) -> None:
    if (
        Profile.objects.filter(name__iexact=draft.name).exclude(pk=draft.pk).exists()
        or draft.name.lower() == "standard"
    ):
        raise RuleBroken(f"There is already a profile called {draft}.", field="name")
    if draft.pk and draft.cluster and (stray := draft.namespaces.exclude(cluster=draft.cluster).first()):
        raise RuleBroken(f"{stray} uses it on {stray.cluster}. Give that another profile first.", field="cluster")


def preview_profile(
    actor: Actor, profile: Profile | None = None, skip_unreachable: bool = False, **settings: Any
) -> list[dry_run.Trial]:
    """Check a new profile, or changes to one, as saving would."""
    require_operator(actor)
    return dry_run.check(_drafted(profile or Profile(), settings), skip_unreachable)


def create_profile(*, actor: Actor, name: str, skip_unreachable: bool = False, **settings: Any) -> Profile:
    """Takes the fields of `CLEANERS`. What is left out is as in the standard."""
    require_operator(actor)
    draft = _drafted(Profile(), settings | {"name": name})
    dry_run.check(draft, skip_unreachable)
    with transaction.atomic():
        lock_tree(draft.cluster)
        _check_fits(draft)
        draft.save()
        audit.record(actor, "profile.created", None, draft, new=_described(draft))
    return draft


def change_profile(*, actor: Actor, profile: Profile, skip_unreachable: bool = False, **settings: Any) -> Profile:
    """What is left out stays. Every namespace that has the profile follows."""
    require_operator(actor)
    old, draft = _described(profile), _drafted(profile, settings)
    changed = {field: value for field, value in _described(draft).items() if value != old[field]}
    if not changed:
        return profile
    if reaches_clusters := bool(changed.keys() - _WORDS_ONLY):
        dry_run.check(draft, skip_unreachable)
    with transaction.atomic():
        lock_tree(profile, draft.cluster)
        if _described(profile) != old:
            raise RuleBroken(f"Someone changed {profile} while this was being tried. Look at it, and save again.")
        _check_fits(draft)
        draft.save()
        audit.record(actor, "profile.changed", None, draft, old={field: old[field] for field in changed}, new=changed)
        if reaches_clusters and draft.namespaces.all().want_push():
            needs_push()
    return draft


@transaction.atomic
def delete_profile(*, actor: Actor, profile: Profile) -> None:
    require_operator(actor)
    lock_tree(profile)
    if users := profile.namespaces.count():
        first = profile.namespaces.order_by("name")[0]
        more = f" and {users - 1} more" if users > 1 else ""
        raise RuleBroken(f"{profile} is used by {first}{more}. Withdraw its grants first.")
    audit.record(actor, "profile.deleted", None, profile, old=_described(profile))
    profile.delete()
