"""Each module here gets a whole Tenure of its own: real services, Redis and Kubernetes control plane.

A module sets `POSTGRESQL = True` to run it on PostgreSQL, and `SAMPLE = "sample"` to start with the sample university.
"""

import contextlib
import json

import pytest

from portal.local import stores
from portal.local.demo import Demo
from portal.local.processes import Processes
from portal.local.site import Site

TENURE_ACCOUNT = "system:serviceaccount:tenure-system:tenure"


@pytest.fixture(scope="module")
def site(request, tmp_path_factory):
    directory = tmp_path_factory.mktemp("site")
    writes = {"level": "Metadata", "users": [TENURE_ACCOUNT], "verbs": ["create", "update", "patch", "delete"]}
    policy = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"], "rules": [writes]}
    (directory / "audit.json").write_text(json.dumps(policy))
    with contextlib.ExitStack() as stack:
        on_postgresql = getattr(request.module, "POSTGRESQL", False)
        processes = stack.enter_context(Processes(directory / "logs"))
        database = stack.enter_context(stores.postgresql(processes)) if on_postgresql else ""
        demo = Demo(processes, directory, DATABASE_URL=database)
        demo.start(
            getattr(request.module, "SAMPLE", "empty"),
            audit_policy_file=directory / "audit.json",
            audit_log_path=directory / "audit.log",
        )
        yield Site(demo)


@pytest.fixture
def writes(site):
    """Gives what Tenure's account has written to the cluster so far: (verb, resource, namespace, name)."""

    def so_far():
        events = map(json.loads, (site.demo.directory / "audit.log").read_text().splitlines())
        return [(e["verb"], *map(e["objectRef"].get, ("resource", "namespace", "name"))) for e in events]

    return so_far


@pytest.fixture
def without(site):
    """`with without("observer"):` kills those processes, and starts them again afterwards."""

    @contextlib.contextmanager
    def killed(*names):
        for name in names:
            site.processes.kill(name)
        try:
            yield
        finally:
            for name in names:
                site.processes.start_again(name)

    return killed
