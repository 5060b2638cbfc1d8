"""Namespaces and their refusals."""

from tenants.namespaces.models import Namespace
from tests.portal.api.callers import calling


def test_a_namespace_shows_its_use_and_what_holds_it(campus, ids):
    api, path = calling(campus.student), f"namespaces/{ids.namespace}/"
    shown = api.get(path)
    assert (shown["usage"]["cpu"], shown["in_sync"], shown["detail"]) == ("1", True, None)
    [holding] = api.get(f"{path}holdings/")["results"]
    assert (holding["name"], holding["size"]["cpu"], holding["confirmed"]) == ("vision-work", "1", True)


def test_use_is_null_until_it_has_been_counted(campus):
    assert calling(campus.student).each("usage", "namespaces/") == [None, None]


def test_a_failure_shows_the_clusters_own_error(campus):
    Namespace.objects.filter(name="optics").update(state="failed", detail="etcd is full")
    assert calling(campus.head).each("detail", "namespaces/?state=failed") == ["etcd is full"]


def test_mine_are_those_that_a_role_opens_in_the_cluster(campus):
    assert calling(campus.visitor).each("name", "namespaces/?mine=true") == ["vision"]
    assert calling(campus.dean).each("name", "namespaces/?mine=true") == []
    assert calling(campus.dean).each("name", "namespaces/?mine=false") == ["vision", "vision-data", "optics"]


def test_a_change_of_mode_is_undone_when_the_move_that_came_with_it_finds_no_room(campus, ids):
    campus.quota(campus.chemistry, "0")
    api, path = calling(campus.operator), f"namespaces/{ids.namespace}/"
    api.refused(409, "PATCH", path, {"mode": "observe", "tenant": campus.chemistry.pk})
    assert api.get(path)["mode"] == "enforce"
    moved = api.patch(path, mode="observe", tenant=ids.optics)
    assert (moved["mode"], moved["tenant_name"], moved["in_sync"]) == ("observe", "Optics", False)


def test_a_deletion_can_be_taken_back_or_hurried(campus, ids):
    api, path = calling(campus.operator), f"namespaces/{ids.closed}/"
    assert api.post(f"{path}restore/")["state"] == "pending"
    api.delete(f"{path}?now=true")
    assert api.get(path)["delete_after"]


def test_a_refusal_tells_what_fell_short_and_whom_to_ask(campus, ids):
    [refusal] = calling(campus.student).get(f"refusals/?namespace={ids.namespace}")["results"]
    assert (refusal["resource"], refusal["short_by"], refusal["level"]) == ("cpu", "1500m", ids.vision)
    assert [person["email"] for person in refusal["ask"]] == ["head@example.edu"]
