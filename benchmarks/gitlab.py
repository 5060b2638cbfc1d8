"""From GitLab's hook for a new project to its ready namespace, against the stand-in GitLab of the tests."""

import statistics
import time

import urllib3

from benchmarks.rig import stack
from benchmarks.rig.figures import show
from portal.local.demo import CLUSTER
from portal.local.site import Site, eventually
from tenants.clusters.labels import Object
from tests.gitlab_server import MAINTAINER, TOKEN, GitLabServer, Thing, event

PROJECTS, MEMBERS, HOOKS = 250, 45, 20


def _hook_to_ready(site: Site, connection: Object, project: Thing) -> float:
    secret, started = {"X-Gitlab-Token": connection["hook_secret"]}, time.monotonic()
    urllib3.request("POST", connection["hook_url"], json=event("project_create", project), headers=secret)
    path = f"gitlab-links/?kind=project&gitlab_id={project.id}"
    [link] = eventually(lambda: site.call("GET", path)["results"], pause=0.02)
    site.in_state({"id": link["namespace"]})
    return time.monotonic() - started


def run() -> None:
    with stack.running() as site, GitLabServer() as gitlab:
        top = gitlab.group("science")
        lab = gitlab.group("lab", top)
        for number in range(MEMBERS):
            top.add(gitlab.user(f"member{number}"), MAINTAINER)
        for number in range(PROJECTS):
            gitlab.project(f"project-{number}", lab)
        given = {"url": gitlab.url, "token": TOKEN, "group": "science", "tenant": site.tenant(), "cluster": CLUSTER}
        started = time.monotonic()
        connection = site.call("POST", "gitlab-connections/", given | {"enabled": True, "rate_limit": 0})
        path = f"gitlab-connections/{connection['id']}/"
        if error := eventually(lambda: site.call("GET", path)["last_sync"], seconds=180, pause=0.25)["error"]:
            raise RuntimeError(error)
        eventually(lambda: not site.call("GET", "namespaces/?state=pending")["results"], seconds=180, pause=0.25)
        first = time.monotonic() - started

        def hooks(name: str, during_sync: bool) -> tuple[str, str, str]:
            times = []
            for number in range(HOOKS):
                if during_sync:
                    site.call("POST", f"{path}syncs/")
                times.append(_hook_to_ready(site, connection, gitlab.project(f"new-{during_sync}-{number}", lab)))
            return name, f"{statistics.median(times):.2f}", f"{max(times):.2f}"

        rows = [hooks("Hook to ready namespace", False), hooks("The same during a full sync", True)]
    show(
        f"A group of {PROJECTS} projects and {MEMBERS} members (the aim for a hook is under 3 s)",
        ["What", "Median, s", "Slowest, s"],
        [*rows, ("First sync, until every namespace is ready", f"{first:.1f}", "")],
    )
