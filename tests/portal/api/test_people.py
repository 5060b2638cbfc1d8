"""People and their tokens."""

from tests.portal.api.callers import Caller, calling


def test_me_tells_how_the_token_is_narrowed(campus):
    issued = calling(campus.head).create("tokens/", name="report", read_only=True, subtree=campus.optics.pk)
    me = Caller(issued.pop("token")).get("me/")
    assert (me["email"], me["token"]) == ("head@example.edu", issued)
    assert (issued["read_only"], issued["subtree"]) == (True, campus.optics.pk)


def test_a_revoked_token_opens_nothing(campus):
    api = calling(campus.student)
    api.delete(f"tokens/{api.get('me/')['token']['id']}/")
    api.expect(401, "GET", "me/")


def test_a_token_cannot_be_made_to_last_for_ever(campus):
    for expires_at in (None, "2100-01-01T00:00:00Z"):
        error = calling(campus.student).refused(400, "POST", "tokens/", {"name": "x", "expires_at": expires_at})
        assert error["attr"] == "expires_at"


def test_offboarding_does_what_its_preview_said_and_can_be_undone(campus, ids):
    api, student, path = calling(campus.operator), calling(campus.student), f"people/{ids.student}/"
    preview = api.post(f"{path}offboard/?dry_run=true")
    assert (preview["requests"], len(preview["tokens"]), len(preview["memberships"])) == ([ids.request], 2, 1)
    assert preview["outside_bindings"] == [{"cluster": "main", "namespace": None, "name": "by-hand", "role": "view"}]
    student.get("me/")
    assert api.post(f"{path}offboard/") == preview
    student.expect(401, "GET", "me/")
    assert api.get(path)["is_active"] is False
    assert api.post(f"{path}reinstate/")["is_active"] is True


def test_the_last_operator_cannot_step_down(campus):
    api, own = calling(campus.operator), f"people/{campus.operator.pk}/"
    api.refused(409, "PATCH", own, {"is_operator": False})
    api.patch(f"people/{campus.dean.pk}/", is_operator=True)
    assert api.patch(own, is_operator=False)["is_operator"] is False
