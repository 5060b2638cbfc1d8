import pytest
import yaml

from tenants.clusters.actions import change_cluster
from tenants.namespaces import actions, names
from tenants.namespaces.kubeconfig import issue_kubeconfig
from tenants.namespaces.models import Namespace
from tenants.org.access import SYSTEM
from tenants.org.actions.tokens import token_for
from tenants.org.errors import BadInput, Forbidden, RuleBroken
from tenants.org.models import AuditEntry
from tests.cast import acting
from tests.tenants.reading import with_token


def create(campus, name, **more):
    leader = acting(campus.leader)
    return actions.create_namespace(actor=leader, tenant=campus.vision, cluster=campus.cluster, name=name, **more)


@pytest.mark.parametrize("name", ["history", "foreign", "ingress", "kube-system", "default", "tenure-people", "com"])
def test_a_name_that_is_taken_or_reserved_is_refused_with_one_that_works(campus, name):
    campus.cluster.other_namespaces.create(name="foreign", was_ours=False)
    change_cluster(actor=SYSTEM, cluster=campus.cluster, platform_namespaces=["ingress"])

    with pytest.raises(RuleBroken, match=f"vision-lab-{name} is free") as refusal:
        create(campus, name)
    assert "History" not in refusal.value.message
    assert create(campus, f"vision-lab-{name}").state == "pending"


@pytest.mark.parametrize("name", ["", "ML", "a_b", "a.b", "-a", "a\n", "a" * 64, "Kube", "Kube System", "研究"])
def test_a_name_that_is_not_valid_is_refused_with_one_that_works(campus, name):
    other = names.suggest(campus.cluster, name)

    with pytest.raises(BadInput, match=f"{other} would do"):
        create(campus, name)
    assert create(campus, other).name == other


def test_only_an_operator_lifts_enforcement_or_cuts_a_closing_short(campus):
    leader = acting(campus.leader)
    with pytest.raises(Forbidden):
        create(campus, "free", mode="observe")
    with pytest.raises(Forbidden):
        actions.set_mode(actor=leader, namespace=campus.vision_ns, mode="observe")
    with pytest.raises(Forbidden):
        actions.delete_namespace(actor=leader, namespace=campus.vision_ns, now=True)


def test_one_that_is_being_deleted_keeps_its_name_and_is_restored_until_the_cluster_has_begun(campus):
    asked = {"actor": acting(campus.leader), "namespace": campus.vision_ns}
    assert actions.delete_namespace(**asked).state == "deleting"
    with pytest.raises(RuleBroken, match="taken"):
        create(campus, "vision")
    assert actions.restore_namespace(**asked).delete_asked_at is None

    actions.delete_namespace(**asked)
    Namespace.objects.update(is_terminating=True)
    with pytest.raises(RuleBroken, match="too late"):
        actions.restore_namespace(**asked)


def test_a_renewing_kubeconfig_has_the_persons_namespaces_and_a_token_that_only_renews(campus):
    config = yaml.safe_load(issue_kubeconfig(actor=acting(campus.visitor), cluster=campus.cluster, renewing=True))
    plugin = config["users"][0]["user"]["exec"]
    secret = plugin["env"][0]["value"]

    assert [context["name"] for context in config["contexts"]] == ["main/vision"]
    assert token_for(secret).renews_cluster == "main"
    assert secret not in str(plugin["args"])
    assert AuditEntry.objects.filter(action="kubeconfig.issued", actor=campus.visitor.email).exists()


def test_no_kubeconfig_without_a_role_or_with_a_narrow_token(campus):
    narrow = [with_token(campus.head, read_only=True), with_token(campus.head, subtree=campus.vision)]
    for actor in (acting(campus.stranger), *narrow):
        with pytest.raises(Forbidden):
            issue_kubeconfig(actor=actor, cluster=campus.cluster, renewing=False)
