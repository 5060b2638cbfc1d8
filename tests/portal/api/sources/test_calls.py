"""Uploads, the YAML body and GitLab's hook, through the whole request stack."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from tenants.sources.orgfile.reading import MAX_BYTES
from tenants.sync.topics.sources import tasks
from tests.gitlab_server import OWNER, TOKEN, GitLabServer, event
from tests.portal.api.callers import calling
from tests.tenants.sources.test_rosters import CSV, SAVED


def upload(campus, data, query="", **fields):
    body = {"file": SimpleUploadedFile("class", data), **fields}
    return calling(campus.leader).client.post(f"/api/v1/tenants/{campus.vision.pk}/roster/{query}", body)


@pytest.mark.parametrize("form", ["Windows", "workbook"])
def test_a_file_alone_is_applied_and_a_dry_run_previews(campus, form):
    def rows(query=""):
        return [(row["email"], row["status"]) for row in upload(campus, SAVED[form], query).json()["rows"]]

    assert rows("?dry_run=true") == rows() == [("zoe@example.edu", "new"), ("two@example.edu", "new")]
    assert [status for _, status in rows()] == ["existing", "existing"]


def test_terms_come_as_form_fields_and_progress_is_read_by_row(campus):
    terms = {"per": "team", "cluster": "main", "quota": '{"cpu": {"limit": 0.5}}', "ends_on": "2999-01-01"}
    made, api = upload(campus, CSV.encode(), **terms).json(), calling(campus.leader)
    assert [row["namespace_state"] for row in made["rows"]] == ["pending"] * 2
    campus.sync()

    first, _ = api.get(f"rosters/{made['id']}/")["rows"]

    assert (first["namespace_name"], first["namespace_state"]) == ("vision-lab-red", "ready")
    assert api.get(f"tenants/{first['tenant']}/quota/main/")["cpu"]["limit"] == "500m"


def test_uploads_have_limits_of_their_own_above_the_usual_one(campus):
    api, padding = calling(campus.head), "#" * 2**21
    assert upload(campus, (CSV + ("," * 99 + "\n") * 20_000).encode()).status_code == 200
    assert upload(campus, b"x" * 9 * 2**20).status_code == 413
    assert upload(campus, CSV.encode(), pre="team").json()["errors"][0]["attr"] == "pre"
    assert api.send("POST", "apply/", f"name: Physics\n{padding}").json() == api.post("apply/", name="Physics")
    assert api.send("POST", "apply/", b"#" * (MAX_BYTES + 1)).status_code == 413


def test_an_export_is_edited_and_applied_whatever_type_curl_gives_it(campus):
    api = calling(campus.head)
    text = api.send("GET", "export/").text.replace("name: Optics", "name: Lenses & 100%")

    def changes(query=""):
        answer = api.send("POST", f"apply/{query}", text, content_type="application/x-www-form-urlencoded")
        return answer.json()["changes"]

    renamed = {"action": "change", "kind": "tenant", "place": "Lenses & 100%", "detail": "renamed from Optics"}
    assert (changes("?dry_run=true"), changes(), changes()) == ([renamed], [renamed], [])
    assert api.refused(400, "POST", "apply/", "name: Physics\nbogus: 1")["detail"].startswith("Line 2:")


def test_connect_preview_enable_and_hook(campus):
    api = calling(campus.operator)
    with GitLabServer() as gitlab:
        top = gitlab.group("bio")
        top.add(gitlab.user("owner"), OWNER)
        given = {"url": gitlab.url, "token": TOKEN, "group": "bio", "tenant": campus.chemistry.pk, "cluster": "main"}
        made = api.create("gitlab-connections/", **given)
        path = f"gitlab-connections/{made['id']}/"
        tasks.sync(made["id"])
        shown = api.get(path)
        assert (shown["last_sync"]["cause"], shown["last_sync"]["change_count"]) == ("preview", 1)
        assert TOKEN not in json.dumps([made, shown])
        assert made["hook_secret"] not in json.dumps(shown)
        api.patch(path, enabled=True)

        def hook(body, secret=made["hook_secret"]):
            headers = {"X-Gitlab-Token": secret}
            return Client().post(made["hook_url"], body, "application/json", headers=headers).status_code

        body = event("project_create", gitlab.project("code", top))
        assert (hook(body, "wrong"), hook({"push": "x" * 2**21})) == (401, 204)
        tasks.follow_cues(made["id"])
        assert api.each("path", "gitlab-links/") == []
        assert hook(body) == 204
        tasks.follow_cues(made["id"])
        assert api.each("path", "gitlab-links/") == ["bio", "bio/code"]
