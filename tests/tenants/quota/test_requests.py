from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from tenants.lifecycle.tenants import move_tenant
from tenants.org.access import SYSTEM
from tenants.org.actions.roles import add_member, remove_member
from tenants.org.errors import BadInput, Forbidden, NotFound, RuleBroken
from tenants.quota import deciders, requests
from tenants.quota.actions import end_boost
from tenants.quota.models import Allocation
from tests.cast import acting
from tests.tenants.reading import cpu, told, with_token

DAY = timedelta(days=1)


@pytest.fixture(autouse=True)
def limits(campus):
    campus.quota(campus.science, 20, 12)
    campus.quota(campus.physics, 16, 12)
    campus.quota(campus.vision, 4)


def ask(campus, person=None, tenant=None, days=None, **parts):
    return requests.ask(
        actor=acting(person or campus.student),
        tenant=tenant or campus.vision,
        cluster=campus.cluster,
        quota={"cpu": parts or {"limit": 8}},
        reason="A deadline.",
        until=days and timezone.now() + days * DAY,
    )


def grant(campus, **wanted):
    return requests.approve(actor=acting(campus.head), request=ask(campus, **wanted))


def waits_for(request):
    request.refresh_from_db()
    return deciders.of_requests([request])[request.pk].people


def on_days(campus, *days):
    """The lab's limit and guarantee, in cores, that many days from now."""
    found = []
    for day in days:
        with time_machine.travel(timezone.now() + day * DAY):
            standing = cpu(campus, campus.vision)
            found.append((standing.limit // 1000, standing.guarantee // 1000))
    return found


def test_a_request_goes_to_the_nearest_quota_admin_above_who_approves_it(campus):
    request = ask(campus)
    assert [deciders.waiting_for(acting(p)) for p in (campus.leader, campus.head, campus.dean)] == [[], [request], []]
    assert (len(told(campus.head)), told(campus.dean)) == (1, [])

    requests.approve(actor=acting(campus.head), request=request)
    assert cpu(campus, campus.vision).limit == 8000
    assert told(campus.student) == ["head@example.edu approved your request for Vision Lab"]


def test_it_is_passed_up_as_far_as_the_operators(campus):
    request = ask(campus)
    requests.pass_up(actor=acting(campus.head), request=request, note="Too much for us.")
    assert waits_for(request) == [campus.dean]
    with pytest.raises(Forbidden, match="already been passed"):
        requests.pass_up(actor=acting(campus.head), request=request)

    requests.pass_up(actor=acting(campus.dean), request=request)
    assert (waits_for(request), len(told(campus.operator)), len(told(campus.student))) == ([campus.operator], 1, 2)
    with pytest.raises(RuleBroken, match="nobody above"):
        requests.pass_up(actor=acting(campus.operator), request=request)


def test_it_follows_its_tenant_to_a_new_branch(campus):
    request = ask(campus)
    move_tenant(actor=SYSTEM, tenant=campus.vision, parent=campus.history)

    assert waits_for(request) == [campus.historian]
    with pytest.raises(NotFound):
        requests.approve(actor=acting(campus.head), request=request)


def test_when_its_decider_leaves_the_next_is_told_once(campus):
    ask(campus)
    remove_member(actor=SYSTEM, membership=campus.head.memberships.get())
    for _ in range(2):
        requests.follow_the_clock(timezone.now())

    assert told(campus.dean) == ["student@example.edu asks for more for Vision Lab"]


def test_only_an_operator_approves_their_own(campus):
    request = ask(campus, campus.head)
    assert waits_for(request) == [campus.dean]
    with pytest.raises(Forbidden, match="their own"):
        requests.approve(actor=acting(campus.head), request=request)

    assert requests.approve(actor=acting(campus.operator), request=ask(campus, campus.operator)).state == "approved"


@pytest.mark.parametrize("person", ["student", "leader", "bursar"])
def test_a_role_on_the_tenant_itself_or_for_money_decides_nothing(campus, person):
    with pytest.raises(Forbidden):
        requests.approve(actor=acting(getattr(campus, person)), request=ask(campus, campus.visitor))


def test_part_can_be_approved_but_not_more_or_something_else(campus):
    request, head = ask(campus), acting(campus.head)
    for quota in ({"cpu": {"limit": 9}}, {"cpu": {"guarantee": 1}}, {"pods": {"limit": 1}}, {"cpu": None}, {}):
        with pytest.raises(BadInput):
            requests.approve(actor=head, request=request, quota=quota)

    requests.approve(actor=head, request=request, quota={"cpu": {"limit": 6}}, answer=" ")
    assert cpu(campus, campus.vision).limit == 6000
    assert "approved part of" in told(campus.student)[0]


@pytest.mark.parametrize("days", [None, 3])
@pytest.mark.parametrize(("tenant", "limit"), [("physics", 6), ("vision", 9)])
def test_the_rules_are_checked_again_at_approval(campus, days, tenant, limit):
    request = ask(campus, days=days)
    campus.quota(getattr(campus, tenant), limit)
    before = cpu(campus, campus.vision).limit

    with pytest.raises(RuleBroken):
        requests.approve(actor=acting(campus.head), request=request)
    assert (cpu(campus, campus.vision).limit, waits_for(request)) == (before, [campus.head])


def test_a_denial_needs_a_reason_and_is_final(campus):
    request, head = ask(campus), acting(campus.head)
    with pytest.raises(BadInput):
        requests.deny(actor=head, request=request, answer=" ")
    requests.deny(actor=head, request=request, answer="Not this term.")

    with pytest.raises(RuleBroken, match="already denied"):
        requests.approve(actor=head, request=request)


def test_its_requester_withdraws_it_but_not_with_a_token_for_elsewhere(campus):
    request = ask(campus)
    add_member(actor=SYSTEM, tenant=campus.history, email=campus.student.email, role="member")
    with pytest.raises(NotFound):
        requests.withdraw(actor=with_token(campus.student, subtree=campus.history), request=request)
    with pytest.raises(Forbidden):
        requests.withdraw(actor=acting(campus.viewer), request=request)

    assert requests.withdraw(actor=acting(campus.student), request=request).state == "withdrawn"


def test_what_could_never_be_granted_is_refused_when_it_is_asked(campus):
    with pytest.raises(RuleBroken, match="new total"):
        ask(campus, limit=2)
    with pytest.raises(RuleBroken, match="higher up"):
        ask(campus, campus.head, campus.optics, days=1)
    for days in (-1, 400):
        with pytest.raises(BadInput):
            ask(campus, days=days)


def test_one_person_cannot_flood_the_deciders(campus):
    for _ in range(requests.MOST_OPEN):
        ask(campus)
    with pytest.raises(RuleBroken, match="Withdraw one"):
        ask(campus)


class TestBoosts:
    def test_one_lapses_by_the_clock_alone(self, campus):
        grant(campus, days=3, limit=8)

        assert on_days(campus, 0, 2.9, 3) == [(8, 0), (8, 0), (4, 0)]

    @pytest.mark.parametrize("order", [1, -1])
    @pytest.mark.parametrize(
        ("boosts", "figures"),
        [
            ([(2, {"limit": 12}), (5, {"limit": 8})], [(12, 0), (8, 0), (4, 0)]),
            ([(2, {"limit": 8}), (5, {"limit": 12})], [(12, 0), (12, 0), (4, 0)]),
            ([(2, {"guarantee": 3}), (5, {"limit": 8})], [(8, 3), (8, 0), (4, 0)]),
            ([(2, {"limit": 12}), (None, {"limit": 8})], [(12, 0), (8, 0), (8, 0)]),
            ([(5, {"limit": 12}), (None, {"limit": 12})], [(12, 0), (12, 0), (12, 0)]),
        ],
    )
    def test_where_they_overlap_the_largest_total_holds_each_until_its_own_date(self, campus, boosts, figures, order):
        for days, parts in boosts[::order]:
            grant(campus, days=days, **parts)

        assert on_days(campus, 0, 3, 6) == figures

    def test_when_one_ends_a_child_shrinks_and_edits_that_mend_it_go_through(self, campus):
        campus.quota(campus.vision, 4, 4)
        grant(campus, days=1, limit=12, guarantee=12)
        team = campus.tenant(campus.vision, "Team")
        campus.quota(team, 10, 8)

        with time_machine.travel(timezone.now() + 2 * DAY):
            campus.sync()
            standing = cpu(campus, team)
            assert (standing.effective_limit, standing.effective_guarantee, standing.available) == (4000, 4000, 4000)
            campus.quota(campus.optics, 8, 8)
            campus.quota(team, 9, 7)
            with pytest.raises(RuleBroken):
                campus.quota(team, 9, 8)

    def test_one_is_ended_early_only_from_above(self, campus):
        grant(campus, days=3, limit=8)
        boost = Allocation.objects.get(source="boost")
        with pytest.raises(Forbidden):
            end_boost(actor=acting(campus.leader), allocation=boost)
        end_boost(actor=acting(campus.head), allocation=boost)

        assert on_days(campus, 0) == [(4, 0)]

    def test_the_requester_is_warned_once_and_an_undecided_one_closes(self, campus):
        grant(campus, days=5, limit=8)
        undecided = ask(campus, campus.visitor, days=1)
        with time_machine.travel(timezone.now() + 4 * DAY):
            with pytest.raises(RuleBroken, match="has passed"):
                requests.approve(actor=acting(campus.head), request=undecided)
            for _ in range(2):
                requests.follow_the_clock(timezone.now())

        assert told(campus.student)[1:] == ["The boost for Vision Lab ends soon"]
        assert told(campus.visitor) == ["Tenure withdrew your request for Vision Lab"]
