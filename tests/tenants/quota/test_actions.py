import pytest

from tenants.lifecycle.tenants import create_tenant
from tenants.org.access import SYSTEM
from tenants.org.errors import BadInput, Forbidden, NotFound, RuleBroken
from tenants.quota.actions import set_child_default, set_quota
from tenants.quota.models import Allocation
from tests.cast import acting
from tests.tenants.reading import cpu


def delegate(campus, person, tenant, priority_class="", **quota):
    set_quota(actor=acting(person), tenant=tenant, cluster=campus.cluster, quota=quota, priority_class=priority_class)


def test_what_is_left_out_stays_and_null_unsets(campus):
    campus.quota(campus.science, 10, 4)
    delegate(campus, campus.operator, campus.science, cpu={"limit": "8"})
    assert (cpu(campus, campus.science).limit, cpu(campus, campus.science).guarantee) == (8000, 4000)

    delegate(campus, campus.operator, campus.science, cpu=None)
    assert not Allocation.objects.exists()


@pytest.mark.parametrize(
    ("person", "tenant", "error"),
    [
        ("leader", "vision", Forbidden),
        ("dean", "science", Forbidden),
        ("dean", "root", Forbidden),
        ("bursar", "physics", Forbidden),
        ("leader", "optics", NotFound),
        ("historian", "vision", NotFound),
    ],
)
def test_quota_is_set_only_from_above(campus, person, tenant, error):
    with pytest.raises(error):
        delegate(campus, getattr(campus, person), getattr(campus, tenant), cpu={"limit": 1})


def test_limits_of_siblings_may_oversubscribe_but_none_may_pass_an_ancestor(campus):
    campus.quota(campus.science, 10)
    for child in (campus.physics, campus.chemistry):
        delegate(campus, campus.dean, child, cpu={"limit": 10})

    assert cpu(campus, campus.science).oversubscribed
    with pytest.raises(RuleBroken, match="under Physics can be more than its own, 10"):
        campus.quota(campus.vision, "10.001")


def test_a_cut_below_the_childrens_guarantees_names_them(campus):
    for tenant, guarantee in ((campus.science, 10), (campus.physics, 4), (campus.chemistry, 4)):
        campus.quota(tenant, None, guarantee)

    with pytest.raises(RuleBroken, match="Physics 4, Chemistry 4"):
        campus.quota(campus.science, None, 5)


def test_the_roots_guarantee_is_its_limit(campus):
    campus.quota(campus.root, 10)
    campus.quota(campus.science, None, 10)

    with pytest.raises(RuleBroken):
        campus.quota(campus.humanities, None, "1m")
    with pytest.raises(RuleBroken, match="Set the limit alone"):
        campus.quota(campus.root, 12, 11)


def test_an_edit_of_several_resources_is_refused_whole(campus):
    with pytest.raises(RuleBroken, match="more than its limit"):
        delegate(campus, campus.operator, campus.science, memory={"limit": "1Gi"}, cpu={"limit": 1, "guarantee": 2})

    assert not Allocation.objects.exists()


class TestPriorityClasses:
    def test_a_class_is_delegated_within_what_the_parent_holds(self, campus):
        delegate(campus, campus.operator, campus.physics, "urgent", cpu={"limit": 4})
        delegate(campus, campus.head, campus.vision, "urgent", cpu={"limit": 4})

        with pytest.raises(RuleBroken, match="at priority urgent"):
            delegate(campus, campus.head, campus.vision, "urgent", cpu={"limit": 5})
        with pytest.raises(BadInput, match="Only what pods use"):
            delegate(campus, campus.head, campus.vision, "urgent", services={"limit": 1})

    @pytest.mark.parametrize("limit", [0, 1])
    def test_no_limit_opens_a_class_that_the_parent_lacks(self, campus, limit):
        with pytest.raises(RuleBroken, match="has none to delegate"):
            delegate(campus, campus.head, campus.vision, "urgent", memory={"limit": f"{limit}Gi"})

    def test_what_an_operator_gave_past_the_parent_can_only_be_cut(self, campus):
        delegate(campus, campus.operator, campus.vision, "urgent", cpu={"limit": 4}, pods={"limit": 9})
        delegate(campus, campus.head, campus.vision, "urgent", cpu={"limit": 2})

        for limit in (3, None):
            with pytest.raises(RuleBroken):
                delegate(campus, campus.head, campus.vision, "urgent", cpu={"limit": limit})


class TestChildDefaults:
    def default(self, campus, actor=SYSTEM, **parts):
        set_child_default(actor=actor, tenant=campus.science, cluster=campus.cluster, quota={"cpu": parts})

    def test_new_children_get_it_cut_to_what_the_parent_still_has(self, campus):
        campus.quota(campus.science, 10, 5)
        self.default(campus, acting(campus.dean), limit=8, guarantee=3)
        first = campus.tenant(campus.science, "First")
        campus.quota(first, 6, 3)
        campus.quota(campus.science, 6, 5)
        later = [cpu(campus, create_tenant(actor=SYSTEM, parent=campus.science, name=name)) for name in "AB"]

        assert [(child.limit, child.guarantee) for child in later] == [(6000, 2000), (6000, 0)]
        assert cpu(campus, campus.physics).limit is None

    @pytest.mark.parametrize("parts", [{"limit": 11}, {"limit": 1, "guarantee": 2}])
    def test_one_that_breaks_a_rule_is_refused(self, campus, parts):
        campus.quota(campus.science, 10)

        with pytest.raises(RuleBroken):
            self.default(campus, **parts)
        assert not campus.science.child_defaults.exists()
