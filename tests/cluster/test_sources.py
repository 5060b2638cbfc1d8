"""From GitLab and from a class list to namespaces and access in a real cluster."""

import pytest
import urllib3
import yaml

from portal.local.demo import CLUSTER
from portal.local.site import eventually
from tenants.clusters import adapter
from tenants.clusters.adapter import ClusterError
from tests.gitlab_server import MAINTAINER, OWNER, TOKEN, GitLabServer, event


def answer(api, namespace):
    """The status that listing the namespace's pods gets."""
    try:
        api.all(adapter.POD, namespace)
    except ClusterError as error:
        return error.status
    return 200


class Connected:
    def __init__(self, site, gitlab):
        self.site, self.gitlab, self.top = site, gitlab, gitlab.group("bio")
        self.top.add(gitlab.user("owner", email="owner@example.edu"), OWNER)
        given = {"url": gitlab.url, "token": TOKEN, "group": "bio", "tenant": site.tenant(), "cluster": CLUSTER}
        self.connection = site.call("POST", "gitlab-connections/", given | {"enabled": True})
        eventually(lambda: site.call("GET", f"gitlab-connections/{self.connection['id']}/")["last_sync"])

    def hook(self, name, thing):
        secret = {"X-Gitlab-Token": self.connection["hook_secret"]}
        assert (
            urllib3.request("POST", self.connection["hook_url"], json=event(name, thing), headers=secret).status == 204
        )

    def ready(self, project):
        self.hook("project_create", project)
        path = f"gitlab-links/?kind=project&gitlab_id={project.id}"
        [link] = eventually(lambda: self.site.call("GET", path)["results"])
        return self.site.in_state({"id": link["namespace"]}), link

    def person(self, name):
        [person] = self.site.call("GET", f"people/?search={name}@example.edu")["results"]
        return self.site.call("POST", "tokens/", {"name": "test", "user": person["id"]})


@pytest.fixture(scope="module")
def bio(site):
    with GitLabServer() as gitlab:
        yield Connected(site, gitlab)


def test_a_project_gets_a_namespace_and_when_it_goes_loses_all_access_until_it_is_kept(site, bio):
    project = bio.gitlab.project("thesis", bio.top)
    namespace, link = bio.ready(project)
    owner = site.kubernetes_as(bio.person("owner"))
    eventually(lambda: answer(owner, "bio-thesis") == 200)
    uid = site.admin.get(adapter.NAMESPACE, "bio-thesis")["metadata"]["uid"]

    bio.gitlab.destroy(project)
    bio.hook("project_destroy", project)

    eventually(lambda: answer(owner, "bio-thesis") == 403)
    site.call("POST", f"gitlab-links/{link['id']}/keep/")
    eventually(lambda: answer(owner, "bio-thesis") == 200)
    assert site.admin.get(adapter.NAMESPACE, namespace["name"])["metadata"]["uid"] == uid


def test_a_deploy_credential_opens_one_namespace_and_ends_with_its_issuers_access(site, bio):
    project = bio.gitlab.project("app", bio.top)
    ada = project.add(bio.gitlab.user("ada", email="ada@example.edu"), MAINTAINER)
    (namespace, _), (other, _) = bio.ready(project), bio.ready(bio.gitlab.project("other", bio.top))
    issued = site.call("POST", "deploy-credentials/", {"namespace": namespace["id"]}, bio.person("ada")["token"])
    config = yaml.safe_load(issued["kubeconfig"])
    ci = adapter.connect(site.demo.cluster.server, site.demo.cluster.ca, config["users"][0]["user"]["token"])

    eventually(lambda: answer(ci, config["contexts"][0]["context"]["namespace"]) == 200)
    service = {"metadata": {"name": "web", "namespace": "bio-app"}, "spec": {"ports": [{"port": 80}]}}
    assert (site.refusal(service, adapter.SERVICE, ci), answer(ci, other["name"])) == ("", 403)

    ada.state = "blocked"
    bio.hook("user_failed_login", ada)
    eventually(lambda: answer(ci, "bio-app") == 401)


def test_each_student_of_a_class_gets_a_ready_namespace_that_is_closed_to_the_others(site, bio):
    terms = {"text": "one@example.edu two@example.edu", "per": "student", "quota": {"cpu": {"limit": "1"}}}
    made = site.call("POST", f"tenants/{site.tenant()}/roster/", terms)

    eventually(lambda: {r["namespace_state"] for r in site.call("GET", f"rosters/{made['id']}/")["rows"]} == {"ready"})

    student = site.kubernetes_as(bio.person("one"))
    eventually(lambda: [answer(student, row["namespace_name"]) for row in made["rows"]] == [200, 403])
