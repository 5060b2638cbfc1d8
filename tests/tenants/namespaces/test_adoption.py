"""The rules of adopting, enforcing, releasing and detaching."""

import pytest

from tenants.clusters.actions import change_cluster
from tenants.clusters.models import Cluster
from tenants.lifecycle import adoption, detaching, surveys
from tenants.namespaces import actions, manifests
from tenants.namespaces.models import GuardRail, Namespace
from tenants.org.access import SYSTEM
from tenants.org.errors import BadInput, RuleBroken
from tenants.quota.ledger.connection import redis
from tenants.quota.ledger.layout import prefix
from tenants.schedulers.models import Queueing
from tests.cast import pod
from tests.tenants.namespaces.samples import adopted, granted, unmanaged


def adopt(campus, *uids):
    return adoption.adopt_namespaces(actor=SYSTEM, cluster=campus.cluster, tenant=campus.vision, uids=uids)


def test_system_and_platform_namespaces_are_neither_listed_nor_adopted(campus):
    change_cluster(actor=SYSTEM, cluster=campus.cluster, platform_namespaces=["ingress"])
    fine = unmanaged(campus.cluster, "kubeflow")
    for name in ("default", "kube-system", "tenure-people", "ingress"):
        with pytest.raises(RuleBroken, match=f"{name} is a system or platform namespace"):
            adopt(campus, fine.uid, unmanaged(campus.cluster, name).uid)
    assert list(surveys.adoptable(SYSTEM, campus.cluster)) == [fine]
    assert not Namespace.objects.filter(adopted=True)


@pytest.mark.parametrize("role", ["scheduler", "holder"])
def test_the_namespace_that_holds_every_queue_is_given_to_no_tenant(campus, role):
    home = unmanaged(campus.cluster, "yunikorn")
    assert list(surveys.adoptable(SYSTEM, campus.cluster)) == [home]
    Queueing.objects.create(cluster=campus.cluster, **{role: "yunikorn"})

    with pytest.raises(RuleBroken, match="could then edit every queue"):
        adopt(campus, home.uid)
    assert list(surveys.adoptable(SYSTEM, campus.cluster)) == []


def test_an_unknown_uid_or_a_second_adoption_is_refused(campus):
    row = adopted(campus.cluster, campus.optics, "old")
    with pytest.raises(RuleBroken, match="Optics already has old"):
        adopt(campus, row.uid)
    with pytest.raises(RuleBroken, match="no unmanaged namespace with the UID old"):
        adopt(campus, "old")
    with pytest.raises(BadInput, match="Choose from 1"):
        adopt(campus)


def test_it_starts_with_no_guard_rail_and_no_default_profile_unless_it_was_ours(campus):
    granted(campus.vision, "Default", is_default=True)
    theirs, ours = adopt(campus, unmanaged(campus.cluster, "a").uid, unmanaged(campus.cluster, "b", was_ours=True).uid)

    assert (theirs.mode, theirs.profile, manifests.guard_rails(theirs, campus.cluster)) == ("observe", None, [])
    assert all(key.startswith("tenure.internal/") for key in manifests.namespace_object(theirs)["metadata"]["labels"])
    assert len(manifests.guard_rails(ours, campus.cluster)) == 2


def test_enforcing_a_subtree_adds_the_chosen_guard_rails_there_and_takes_none_away(campus):
    rows = [adopted(campus.cluster, t, f"old-{t.slug}") for t in (campus.vision, campus.optics, campus.history)]
    actions.set_guard_rails(actor=SYSTEM, namespace=rows[0], guard_rails=["network_policy"])

    adoption.enforce_subtree(actor=SYSTEM, tenant=campus.physics, guard_rails=["default_requests"])

    assert list(Namespace.objects.filter(adopted=True).order_by("pk").values_list("mode", "withheld")) == [
        ("enforce", ["pod_security"]),
        ("enforce", ["network_policy", "pod_security"]),
        ("observe", GuardRail.values),
    ]


def test_one_that_tenure_made_cannot_be_stripped_of_its_guard_rails(campus):
    with pytest.raises(RuleBroken, match="was not adopted"):
        actions.set_guard_rails(actor=SYSTEM, namespace=campus.vision_ns, guard_rails=[])


def test_releasing_calls_off_a_deletion_and_bars_another(campus):
    actions.delete_namespace(actor=SYSTEM, namespace=campus.vision_ns)
    assert adoption.release_namespace(actor=SYSTEM, namespace=campus.vision_ns).delete_asked_at is None
    with pytest.raises(RuleBroken, match="being released"):
        actions.delete_namespace(actor=SYSTEM, namespace=campus.vision_ns, now=True)


def test_a_cluster_that_is_leaving_takes_no_namespace(campus):
    uid = unmanaged(campus.cluster, "old").uid
    detaching.detach_cluster(actor=SYSTEM, cluster=campus.cluster)
    for step in (lambda: campus.namespace(campus.vision, "new"), lambda: adopt(campus, uid)):
        with pytest.raises(RuleBroken, match="being detached"):
            step()


def test_a_cluster_that_does_not_answer_is_forgotten_with_its_ledger(campus, django_capture_on_commit_callbacks):
    profile = granted(campus.vision, "Here only", cluster=campus.cluster).profile
    actions.set_profile(actor=SYSTEM, namespace=campus.vision_ns, profile=profile)
    campus.quota(campus.vision, 4)
    campus.sync(pod("vision", "work"))
    redis().set(prefix("main-2") + "meta", "another cluster's")

    with django_capture_on_commit_callbacks(execute=True):
        detaching.forget_cluster(actor=SYSTEM, cluster=campus.cluster)

    assert (Cluster.objects.count(), Namespace.objects.count()) == (0, 0)
    assert redis().keys("tenure:{*") == [b"tenure:{main-2}:meta"]
