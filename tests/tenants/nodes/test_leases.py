import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from decimal import Decimal

import pytest
import time_machine
from django.db import connection
from django.utils import timezone

from tenants.lifecycle.tenants import delete_tenant
from tenants.nodes import holders, leases, notices, queries
from tenants.nodes.models import Node
from tenants.nodes.ownership import change_nodes
from tenants.org import audit
from tenants.org.access import SYSTEM
from tenants.org.errors import BadInput, Forbidden, RuleBroken, TenureError
from tests.cast import acting
from tests.tenants.reading import cpu, told

DAY = timedelta(days=1)


def test_quota_follows_the_node_there_and_back(campus, running):
    for tenant in (campus.root, campus.science, campus.vision, campus.history):
        campus.quota(tenant, 4)

    def limits():
        return [cpu(campus, t).limit // 1000 for t in (campus.root, campus.science, campus.vision, campus.history)]

    lease = running()
    assert limits() == [20, 12, 12, 12]
    leases.recall(actor=acting(campus.leader), lease=lease)
    assert (lease.state, limits()) == ("returning", [20, 12, 12, 12])
    leases.handed_over(lease.pk, "returning")
    assert limits() == [20, 20, 20, 4]
    spans = holders.spans(campus.cluster, timezone.now() - DAY, timezone.now() + DAY)["gpu-1"]
    assert [span.holder_id for span in spans] == [campus.vision.pk, campus.history.pk, campus.vision.pk]
    assert [span.end for span in spans] == [spans[1].start, spans[2].start, None]


def test_when_a_lease_ends_the_borrowers_child_shrinks_to_fit(campus, running):
    campus.quota(campus.humanities, 4, 4)
    campus.quota(campus.history, 4, 4)
    lease, child = running(), campus.tenant(campus.history, "Seminar")
    campus.quota(child, 8, 8)
    leases.end_early(actor=acting(campus.historian), lease=lease)
    leases.handed_over(lease.pk, "returning")
    campus.sync()
    assert (cpu(campus, child).effective_limit, cpu(campus, child).effective_guarantee) == (4000, 4000)


@pytest.mark.parametrize("figures", [(12, 0), (None, 12)], ids=["limit", "guarantee"])
def test_capacity_that_the_lender_has_delegated_is_refused_naming_where_it_went(campus, ask, figures):
    campus.quota(campus.vision, 0)
    campus.quota(campus.tenant(campus.vision, "Tracking Team"), *figures)
    with pytest.raises(RuleBroken, match=r"already delegated this capacity.*Tracking Team 12"):
        leases.approve(actor=acting(campus.leader), lease=ask())


def test_two_leases_that_each_fit_cannot_together_take_what_is_delegated(campus, bought, ask):
    campus.quota(campus.tenant(campus.vision, "Team"), None, 8)
    leases.approve(actor=SYSTEM, lease=ask(5, 10))
    leases.approve(actor=SYSTEM, lease=ask(0, 5, nodes=bought[1:]))
    with pytest.raises(RuleBroken, match="already delegated"):
        leases.approve(actor=SYSTEM, lease=ask(9, 12, nodes=bought[1:]))


@pytest.mark.django_db(transaction=True)
def test_of_two_overlapping_approvals_one_wins_and_the_other_is_told_the_next_free_slot(campus, bought, ask):
    asked, together = [ask(1, 5), ask(2, 4, nodes=bought)], threading.Barrier(2)

    def approve(lease):
        together.wait()
        try:
            return leases.approve(actor=SYSTEM, lease=lease)
        except RuleBroken as error:
            return error
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as pool:
        winner, loser = sorted(pool.map(approve, asked), key=lambda outcome: isinstance(outcome, RuleBroken))
    assert winner.state == "approved"
    assert "gpu-1 is already leased" in loser.message and winner.ends_at.isoformat() in loser.message


def test_leases_may_touch(ask):
    for dates in ((1, 2), (2, 3)):
        assert leases.approve(actor=SYSTEM, lease=ask(*dates)).state == "approved"


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ({"start": -1}, "start is in the past"),
        ({"start": 5, "end": 5}, "after the start"),
        ({"end": 4000}, "five years"),
        ({"notice_seconds": -1}, "notice is from 0"),
        ({"price_per_hour": Decimal("NaN")}, "Give a price"),
        ({"nodes": []}, "from 1 to"),
    ],
)
def test_bad_terms_name_their_cause(ask, more, cause):
    with pytest.raises(BadInput, match=cause):
        ask(**more)


def test_nodes_that_cannot_be_in_one_lease_are_named(campus, bought, ask):
    shared = Node.objects.create(cluster=campus.cluster, name="shared")
    with pytest.raises(RuleBroken, match="shared is in the shared pool"):
        ask(nodes=[bought[0], shared])
    change_nodes(actor=SYSTEM, nodes=bought[1:], owner=campus.optics)
    with pytest.raises(RuleBroken, match="gpu-1 and gpu-2 differ in owner"):
        ask(nodes=bought)


def test_each_step_belongs_to_one_side(campus, ask, running):
    owner, borrower = acting(campus.leader), acting(campus.historian)
    lease = running()
    for step, actor, row in [
        (leases.approve, borrower, ask(20, 21)),
        (leases.approve, acting(campus.student), ask(20, 21)),
        (leases.recall, borrower, lease),
        (leases.end_early, owner, lease),
    ]:
        with pytest.raises(Forbidden):
            step(actor=actor, lease=row)
    with pytest.raises(TenureError, match="no such tenant"):
        ask(30, 31, actor=borrower, borrower=campus.optics)


def test_a_borrower_cannot_pass_the_node_on(campus, ask, running):
    running()
    with pytest.raises(RuleBroken, match="already leased"):
        ask(1, 2, borrower=campus.tenant(campus.history, "Seminar"))


def test_what_an_owner_proposes_the_borrower_must_accept(campus, ask):
    campus.person("leader", "viewer", campus.history)
    lease = ask(actor=acting(campus.leader))
    with pytest.raises(Forbidden, match="admin of the borrower"):
        leases.approve(actor=acting(campus.leader), lease=lease)
    assert leases.approve(actor=acting(campus.historian), lease=lease).state == "starting"


def test_a_borrowers_extension_waits_for_the_owner_and_for_a_free_node(campus, ask, running):
    lease = running()
    leases.approve(actor=SYSTEM, lease=ask(12, 14))
    first = lease.ends_at
    with pytest.raises(RuleBroken, match="next free slot"):
        leases.extend(actor=acting(campus.historian), lease=lease, ends_at=first + 3 * DAY)
    assert leases.extend(actor=acting(campus.historian), lease=lease, ends_at=first + DAY).ends_at == first
    leases.extend(actor=acting(campus.leader), lease=lease, ends_at=first + DAY)
    assert (lease.ends_at, lease.wanted_until) == (first + DAY, None)


def test_a_worker_that_saw_the_old_end_cannot_end_an_extended_lease(campus, running):
    lease = running()
    with time_machine.travel(lease.ends_at - timedelta(seconds=60), tick=False):
        assert lease.state == "returning"
        leases.extend(actor=acting(campus.leader), lease=lease, ends_at=lease.ends_at + DAY)
        leases.handed_over(lease.pk, "returning")
        lease.refresh_from_db()
        assert lease.state == "active"


def test_a_second_recall_does_not_move_the_deadline(campus, running):
    lease = leases.recall(actor=acting(campus.leader), lease=running(notice_seconds=600))
    deadline = lease.ends_at
    assert deadline - lease.cut_short_at == timedelta(seconds=600)
    assert leases.recall(actor=acting(campus.leader), lease=lease).ends_at == deadline


def test_both_sides_are_told_once_before_a_start_an_end_and_a_recall(campus, ask):
    lease = leases.approve(actor=SYSTEM, lease=ask(3, 10))
    for moment in (lease.starts_at, lease.ends_at):
        with time_machine.travel(moment - DAY / 2):
            notices.remind(timezone.now())
            notices.remind(timezone.now())
        with time_machine.travel(lease.starts_at):
            leases.handed_over(lease.pk, "starting")
    with time_machine.travel(lease.starts_at + DAY):
        leases.recall(actor=SYSTEM, lease=lease)
    for person in (campus.leader, campus.historian):
        assert [sum(word in title for title in told(person)) for word in ("starts on", "ends on", "recalled")] == [
            1
        ] * 3


def test_a_borrower_can_be_deleted_only_once_its_lease_is_over(campus, ask):
    seminar = campus.tenant(campus.history, "Seminar")
    lease = ask(borrower=seminar)
    with pytest.raises(RuleBroken, match=f"leases: lease {lease.pk}"):
        delete_tenant(actor=SYSTEM, tenant=seminar)
    leases.cancel(actor=SYSTEM, lease=lease)
    delete_tenant(actor=SYSTEM, tenant=seminar)
    lease.refresh_from_db()
    assert (lease.borrower, lease.state) == (None, "cancelled")


def test_a_lease_to_a_sub_tenant_cannot_take_what_another_is_guaranteed(campus, bought, ask):
    campus.quota(campus.tenant(campus.vision, "Tracking Team"), None, 8)
    inside = {"actor": SYSTEM, "borrower": campus.tenant(campus.vision, "Seminar")}
    lease = leases.approve(actor=SYSTEM, lease=ask(**inside))
    leases.handed_over(lease.pk, "starting")
    for terms in (inside, {}):
        with pytest.raises(RuleBroken, match=r"already delegated.*Tracking Team 8"):
            leases.approve(actor=SYSTEM, lease=ask(nodes=bought[1:], **terms))
    assert leases.approve(actor=SYSTEM, lease=ask(10, 12, nodes=bought[1:])).state == "approved"


def test_asking_does_not_reveal_an_owner_but_its_approval_or_offer_does(campus, bought, ask):
    asker, owner = acting(campus.historian), acting(campus.leader)
    lease = leases.reject(actor=owner, lease=ask())
    heard = [*told(campus.historian), *(row.actor for row in audit.entries(asker))]
    assert [queries.lender_of(who, lease) for who in (asker, owner)] == [None, campus.vision]
    assert "The lease of gpu-1 to History was turned down" in heard
    assert [text for text in heard if "Vision" in text or "leader" in text] == []

    assert queries.lender_of(asker, leases.approve(actor=owner, lease=ask())) == campus.vision
    change_nodes(actor=owner, nodes=bought[1:], offered=True)
    assert queries.lender_of(asker, ask(nodes=bought[1:])) == campus.vision


def test_a_cancelled_lease_no_longer_waits_for_an_extension(campus, ask):
    lease = leases.approve(actor=SYSTEM, lease=ask(1, 2))
    leases.extend(actor=acting(campus.historian), lease=lease, ends_at=lease.ends_at + DAY)
    assert list(queries.waiting_for(acting(campus.leader))) == [lease]
    leases.cancel(actor=acting(campus.historian), lease=lease)
    assert list(queries.waiting_for(acting(campus.leader))) == []


def test_a_lease_of_a_node_that_has_since_left_is_not_approved(ask):
    lease = ask()
    Node.objects.update(present=False)
    with pytest.raises(RuleBroken, match="gpu-1 is no longer in main"):
        leases.approve(actor=SYSTEM, lease=lease)


def test_a_borrower_knows_the_owner_while_another_lease_comes_first(campus, bought, ask, running):
    running(actor=SYSTEM, borrower=campus.optics)
    leases.approve(actor=SYSTEM, lease=ask(20, 21))
    (seen,) = queries.standings(acting(campus.historian), bought[:1]).values()
    assert (seen.owner, seen.holder, seen.lease) == (campus.vision, None, None)
