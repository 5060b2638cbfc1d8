from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from tenants.org.actions.tokens import create_token, revoke_token, token_for
from tenants.org.errors import BadInput, Forbidden, NotFound
from tenants.org.models import AuditEntry, Token
from tests.cast import acting
from tests.tenants.reading import with_token


def test_a_token_is_kept_only_as_a_hash_and_expires(campus):
    token, secret = create_token(actor=acting(campus.student), name="script")

    assert (token_for(secret), token_for(token.digest)) == (token, None)
    assert secret not in str([*Token.objects.values(), *AuditEntry.objects.values()])
    with time_machine.travel(token.expires_at):
        assert token_for(secret) is None


@pytest.mark.parametrize("days", [-1, 367])
def test_it_expires_within_a_year(campus, days):
    with pytest.raises(BadInput):
        with_token(campus.student, expires_at=timezone.now() + timedelta(days=days))


@pytest.mark.parametrize("person", ["head", "operator"])
def test_a_narrow_token_cannot_make_a_wider_one(campus, person):
    for scope in ({"read_only": True}, {"subtree": campus.physics}):
        for user in (None, campus.student):
            with pytest.raises(Forbidden):
                create_token(actor=with_token(getattr(campus, person), **scope), name="wider", user=user)


def test_a_token_cannot_make_one_that_outlives_it_unless_it_is_an_operators(campus):
    end = timezone.now() + timedelta(days=5)
    script = with_token(campus.student, expires_at=end)

    assert create_token(actor=script, name="next")[0].expires_at == end
    with pytest.raises(Forbidden, match="outlive"):
        create_token(actor=script, name="next", expires_at=end + timedelta(days=1))
    assert create_token(actor=with_token(campus.operator, expires_at=end), name="next")[0].expires_at > end


def test_only_an_operator_makes_or_revokes_anothers(campus):
    with pytest.raises(Forbidden):
        create_token(actor=acting(campus.leader), name="theirs", user=campus.student)
    token, secret = create_token(actor=acting(campus.operator), name="theirs", user=campus.student)
    with pytest.raises(NotFound):
        revoke_token(actor=acting(campus.leader), token=token)
    revoke_token(actor=acting(campus.operator), token=token)

    assert token_for(secret) is None


def test_it_cannot_be_confined_to_a_branch_that_its_owner_cannot_see(campus):
    with pytest.raises(NotFound):
        with_token(campus.student, subtree=campus.history)
