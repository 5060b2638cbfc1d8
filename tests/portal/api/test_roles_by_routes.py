"""Every kind of caller by every call. The calls aim at Vision Lab; tests/cast.py draws the tree."""

import json
import re

from django.urls import resolve

from portal.api import urls
from portal.local.processes import free_port
from tenants.org.models import AuditEntry, Push
from tests.portal.api.callers import Caller, calling, operations, undone
from tests.portal.api.table import (
    ADMINS,
    ADMINS_ABOVE,
    EVERYONE,
    OPERATOR,
    OPERATORS,
    PEOPLE,
    QUOTA_ADMINS_ABOVE,
    READERS,
    SEE_BOTH_LABS,
    SEE_PHYSICS,
    SEERS,
    WITH_A_ROLE,
    Call,
    packages,
)

SCIENCE = "science|physics|chemistry|optics|vision|(dean|head|leader|student|viewer|bursar|visitor)@"
HUMANITIES = "humanities|histor"
NEVER_TOLD = {
    **dict.fromkeys(["dean", "bursar"], HUMANITIES),
    "head": f"{HUMANITIES}|chemistry",
    **dict.fromkeys(["leader", "student", "viewer", "inside"], f"{HUMANITIES}|chemistry|optics"),
    "visitor": f"{HUMANITIES}|chemistry|optics|vision-data|interns|student@|viewer@",
    "outside": f"{HUMANITIES}|chemistry|vision|student@",
    "historian": SCIENCE,
    **dict.fromkeys(["stranger", "kubeconfig", "anonymous"], f"{SCIENCE}|{HUMANITIES}"),
}
CPU = {"cpu": {"limit": "9"}}


TABLE = [
    Call("GET me/", EVERYONE),
    Call("GET tenants/", EVERYONE),
    Call("POST tenants/", ADMINS, SEERS, {"name": "New", "parent": "$vision"}, 201),
    Call("GET tenants/$vision/", SEERS),
    Call("GET tenants/$physics/", SEE_PHYSICS),
    Call("PATCH tenants/$vision/", ADMINS, SEERS, {"name": "Renamed"}),
    Call("PATCH tenants/$physics/", ADMINS_ABOVE, SEE_PHYSICS, {"name": "Renamed"}),
    Call("PATCH tenants/$vision/", ADMINS_ABOVE, SEE_BOTH_LABS, {"parent": "$optics"}),
    Call("PATCH tenants/$vision/?dry_run=true", ADMINS_ABOVE, SEE_BOTH_LABS, {"parent": "$optics"}),
    # Out from under the limit of Physics, which would be a way to raise one's own quota.
    Call("PATCH tenants/$vision/", OPERATOR, SEERS, {"parent": "$science"}),
    Call("DELETE tenants/$empty/", ADMINS, READERS, status=204),
    Call("GET tenants/$vision/quota/", SEERS),
    Call("GET tenants/$vision/quota/main/", SEERS),
    Call("GET tenants/$physics/quota/main/", SEE_PHYSICS),
    Call("PATCH tenants/$vision/quota/main/", QUOTA_ADMINS_ABOVE, SEERS, CPU),
    Call("PATCH tenants/$vision/quota/main/?dry_run=true", QUOTA_ADMINS_ABOVE, SEERS, CPU),
    Call("PATCH tenants/$physics/quota/main/", {"operator", "dean"}, SEE_PHYSICS, CPU),
    Call("PATCH tenants/$science/quota/main/", OPERATOR, SEE_PHYSICS, CPU),
    Call("GET tenants/$vision/quota/main/chain/", SEERS),
    Call("GET tenants/$vision/quota/main/history/", READERS, SEERS),
    Call("GET tenants/$physics/quota/main/history/", SEE_BOTH_LABS, SEE_PHYSICS),
    Call("GET tenants/$vision/quota/main/child-default/", READERS, SEERS),
    Call("PATCH tenants/$vision/quota/main/child-default/", ADMINS | {"dean"}, SEERS, {"pods": {"limit": 5}}),
    Call("GET tenants/$vision/unlimited/", READERS, SEERS),
    Call("GET tenants/$vision/deciders/", SEERS),
    Call("GET tenants/$vision/roles/", READERS, SEERS),
    Call("GET tenants/$physics/roles/", SEE_BOTH_LABS, SEE_PHYSICS),
    Call("GET clusters/main/quota/", EVERYONE),
    Call("DELETE allocations/$boost/", QUOTA_ADMINS_ABOVE, SEERS, status=204),
    Call("GET requests/", EVERYONE),
    Call(
        "POST requests/",
        ADMINS | {"dean", "student", "visitor"},
        SEERS,
        {"tenant": "$vision", "cluster": "main", "quota": CPU, "reason": "More"},
        201,
    ),
    Call("GET requests/$request/", READERS),
    Call("POST requests/$request/approve/", QUOTA_ADMINS_ABOVE, READERS),
    Call("POST requests/$request/deny/", QUOTA_ADMINS_ABOVE, READERS, {"answer": "No"}),
    Call("POST requests/$request/pass-up/", QUOTA_ADMINS_ABOVE, READERS),
    Call("POST requests/$request/withdraw/", ADMINS | {"student"}, READERS),
    Call("GET namespaces/", EVERYONE),
    Call("POST namespaces/", ADMINS, SEERS, {"tenant": "$vision", "cluster": "main", "name": "new"}, 201),
    Call(
        "POST namespaces/",
        OPERATOR,
        SEERS,
        {"tenant": "$vision", "cluster": "main", "name": "new", "mode": "observe"},
        201,
    ),
    Call("GET namespaces/$namespace/", SEERS),
    Call("GET namespaces/$closed/", READERS),
    Call("PATCH namespaces/$namespace/", OPERATOR, SEERS, {"mode": "observe"}),
    Call("PATCH namespaces/$namespace/", ADMINS_ABOVE, SEE_BOTH_LABS, {"tenant": "$optics"}),
    Call("PATCH namespaces/$namespace/?dry_run=true", ADMINS_ABOVE, SEE_BOTH_LABS, {"tenant": "$optics"}),
    Call("PATCH namespaces/$namespace/", ADMINS_ABOVE, SEERS, {"tenant": "$physics"}),
    Call("DELETE namespaces/$namespace/", ADMINS, SEERS, status=204),
    Call("DELETE namespaces/$namespace/?now=true", OPERATOR, SEERS, status=204),
    Call("POST namespaces/$closed/restore/", ADMINS, READERS),
    Call("POST namespaces/$namespace/retry/", ADMINS, SEERS),
    Call("GET namespaces/$namespace/holdings/", SEERS),
    Call("GET namespaces/$namespace/history/", SEERS),
    Call("GET refusals/", EVERYONE),
    Call("GET memberships/", EVERYONE),
    Call("POST memberships/", ADMINS, SEERS, {"tenant": "$vision", "email": "new@example.edu", "role": "admin"}, 201),
    Call(
        "POST memberships/",
        ADMINS_ABOVE,
        SEE_PHYSICS,
        {"tenant": "$physics", "email": "leader@example.edu", "role": "quota-admin"},
        201,
    ),
    Call("GET memberships/$membership/", READERS),
    Call("PATCH memberships/$membership/", ADMINS, READERS, {"role": "admin"}),
    Call("DELETE memberships/$membership/", ADMINS | {"student"}, READERS, status=204),
    Call("GET group-mappings/", EVERYONE),
    Call("POST group-mappings/", ADMINS, SEERS, {"group": "new", "tenant": "$vision", "role": "admin"}, 201),
    Call("GET group-mappings/$mapping/", READERS),
    Call("DELETE group-mappings/$mapping/", ADMINS, READERS, status=204),
    Call("GET people/", EVERYONE),
    Call("GET people/$student/", READERS),
    Call("PATCH people/$student/", OPERATOR, READERS, {"is_operator": True}),
    Call("POST people/$student/offboard/", OPERATOR, READERS),
    Call("POST people/$student/offboard/?dry_run=true", OPERATOR, READERS),
    Call("POST people/$student/offboard/", ADMINS, READERS, {"under": "$vision"}),
    Call("POST people/$gone/reinstate/", OPERATOR, OPERATORS),
    Call("GET tokens/", EVERYONE),
    Call("POST tokens/", PEOPLE, EVERYONE, {"name": "New"}, 201),
    Call("POST tokens/", {"operator", "student"}, READERS, {"name": "New", "user": "$student"}, 201),
    Call("POST tokens/", SEERS & PEOPLE, SEERS, {"name": "New", "subtree": "$vision"}, 201),
    Call("GET tokens/$token/", OPERATORS | {"student"}),
    Call("DELETE tokens/$token/", {"operator", "student"}, OPERATORS, status=204),
    Call("GET notifications/", EVERYONE),
    Call("POST notifications/read/", EVERYONE - {"reader"}, EVERYONE),
    Call("GET audit/", EVERYONE),
    Call("GET clusters/", EVERYONE),
    Call("POST clusters/", OPERATOR, EVERYONE, {"name": "new", "server": "$server", "ca": "$ca", "token": "x"}, 201),
    Call("GET clusters/main/", EVERYONE),
    Call("PATCH clusters/main/", OPERATOR, EVERYONE, {"platform_namespaces": ["ingress"]}),
    Call("POST clusters/main/retry/", OPERATOR, EVERYONE),
    Call("POST clusters/main/kubeconfig/", WITH_A_ROLE, EVERYONE),
    Call("POST clusters/main/kubeconfig/", SEERS & PEOPLE, SEERS, {"namespace": "$namespace", "renewing": True}),
    Call("POST clusters/main/credential/", WITH_A_ROLE | {"kubeconfig"}, EVERYONE),
    Call("GET install-manifest/", OPERATORS, EVERYONE),
    Call("GET settings/", OPERATORS, EVERYONE),
    Call("PATCH settings/", OPERATOR, SEE_PHYSICS, {"personal_parent": "$science"}),
    Call("GET health/", OPERATORS, EVERYONE),
    *(call for package in packages() for call in package.TABLE),
]
PUBLIC = ["schema/", "docs/"]


def callers(campus):
    return {name: calling(getattr(campus, name)) for name in PEOPLE} | {
        "reader": calling(campus.operator, read_only=True),
        "inside": calling(campus.operator, subtree=campus.vision),
        "outside": calling(campus.head, subtree=campus.optics),
        "kubeconfig": calling(campus.student, renews_cluster="main"),
        "anonymous": Caller(),
    }


def send(caller, call, values):
    method, path = re.sub(r"\$(\w+)", lambda name: str(values[name[1]]), call.line).split()
    body = call.body
    if isinstance(body, dict):
        body = re.sub(r'"\$(\w+)"', lambda name: json.dumps(values[name[1]]), json.dumps(body))
    return caller.send(method, path, body, content_type=call.content_type)


def routes(patterns):
    for route in patterns:
        yield from routes(route.url_patterns) if hasattr(route, "url_patterns") else [route]


def expected(call, name):
    if name in call.may:
        return call.status
    return 401 if name == "anonymous" else 403 if name in call.see or name == "kubeconfig" else 404


def told_too_much(name, response):
    return name in NEVER_TOLD and re.findall(
        NEVER_TOLD[name], re.sub(r"tenure_[\w-]+|[\w+/=]{40,}", "", response.content.decode(errors="replace")), re.I
    )


def writes():
    return AuditEntry.objects.count(), Push.objects.count()


def test_every_route_and_method_is_in_the_table():
    in_table = set()
    for call in TABLE:
        method, path = re.sub(r"\$\w+", "1", call.line).partition("?")[0].split()
        in_table.add((method.lower(), resolve(f"/api/v1/{path}").route.removeprefix("api/v1/")))
    *calls, _no_such_call = routes(urls.urlpatterns)
    served = {
        (method, str(route.pattern))
        for route in calls
        for method in getattr(route.callback, "actions", ["get"])
        if method != "head"
    }
    assert served == in_table | {("get", path) for path in PUBLIC}


def test_each_caller_can_do_and_learn_only_what_the_table_says(campus, every_id):
    values = every_id | {"server": f"https://127.0.0.1:{free_port()}", "ca": campus.cluster.ca}
    everyone, faults = callers(campus), []
    before = writes()
    for call in TABLE:
        for name, caller in everyone.items():
            with undone():
                response = send(caller, call, values)
                harmless = response.status_code >= 400 or "dry_run" in call.line
                if harmless and not call.line.startswith("GET") and writes() != before:
                    faults.append(f"{call.line} as {name} wrote something")
            if response.status_code != expected(call, name):
                faults.append(f"{call.line} {call.body} as {name}: {response.status_code} {response.text[:200]}")
            if words := told_too_much(name, response):
                faults.append(f"{call.line} told {name} of {words}")
    assert faults == []


def test_what_is_hidden_reads_exactly_like_what_is_missing(campus, every_id):
    historian, missing = calling(campus.historian), dict.fromkeys(every_id, 999_999)
    for call in TABLE:
        if expected(call, "historian") == 404:
            hidden, absent = send(historian, call, every_id), send(historian, call, missing)
            assert (hidden.status_code, hidden.text) == (404, absent.text), call


def test_no_filter_or_search_reaches_another_branch(campus, ids, every_id):
    historian, operator = calling(campus.historian), calling(campus.operator)
    theirs = {"namespace": ids.namespace, "user": ids.student} | dict.fromkeys(
        ["tenant", "under", "parent"], ids.vision
    )
    words = {"search": "vision", "name": "vision", "email": "student@example.edu", "actor": "student@example.edu"}
    tried = 0
    for method, template, described in operations():
        if "{id}" in template and not template.startswith("tenants/"):
            continue
        path = template.format(id=campus.history.pk, cluster="main")
        for name in (found["name"] for found in described.get("parameters", ()) if method == "GET"):
            if name in theirs:
                hidden = historian.expect(404, "GET", f"{path}?{name}={theirs[name]}")
                assert hidden == historian.expect(404, "GET", f"{path}?{name}=999999")
                tried += bool(operator.get(f"{path}?{name}={theirs[name]}")["results"])
            elif name in words:
                assert historian.get(f"{path}?{name}={words[name]}") == {"results": [], "next": None}
                tried += bool(operator.get(f"{path}?{name}={words[name]}")["results"])
    assert tried >= 30, "the same filters must find something for an operator, or this shows nothing"


def test_nobody_but_an_operator_approves_their_own_request(campus):
    for person, status in ((campus.head, 403), (campus.operator, 200)):
        api = calling(person)
        asked = api.create("requests/", tenant=campus.vision.pk, cluster="main", quota=CPU, reason="Mine")
        api.expect(status, "POST", f"requests/{asked['id']}/approve/")


def test_an_ancestor_shows_its_name_and_quota_and_nothing_of_its_other_children(campus):
    campus.quota(campus.physics, "10")
    campus.quota(campus.optics, "7")
    path = f"tenants/{campus.physics.pk}/"
    student, head = calling(campus.student), calling(campus.head)
    seen = student.get(path)
    assert (seen["name"], seen["children"], seen["rights"], seen["slug"]) == ("Physics", 1, [], None)
    assert head.get(path)["children"] == 2
    cpu = student.get(f"{path}quota/main/")["cpu"]
    assert (cpu["limit"], cpu["children_limits"]) == ("10", None)
    assert head.get(f"{path}quota/main/")["cpu"]["children_limits"] == "7"
