"""A university in which every call has something to work on, and a stand-in for its cluster."""

import json
import ssl
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from django.conf import settings
from django.utils import timezone

from tenants.clusters import certificates
from tenants.clusters.actions import change_cluster
from tenants.lifecycle.people import offboard
from tenants.namespaces.actions import delete_namespace
from tenants.org.access import SYSTEM
from tenants.org.actions.roles import map_group
from tenants.org.actions.tokens import create_token
from tenants.quota import requests
from tenants.quota.models import Source
from tests.cast import acting, pod
from tests.portal.api.table import packages


class _StandIn(BaseHTTPRequestHandler):
    """The two things that the API asks of a cluster while a caller waits. tests/cluster asks a real one."""

    def do_GET(self):
        subjects = [{"kind": "User", "name": "oidc:student@example.edu"}]
        by_hand = {"metadata": {"name": "by-hand"}, "roleRef": {"name": "view"}, "subjects": subjects}
        self.answer({"metadata": {"resourceVersion": "1"}, "items": [by_hand] if "/clusterrole" in self.path else []})

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.answer({"status": {"token": "sample-token", "expirationTimestamp": "2100-01-01T00:00:00Z"}})

    def answer(self, body):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="session")
def stand_in():
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*certificates.server_files(settings.TENURE_TLS_DIR, "127.0.0.1"))
    with ThreadingHTTPServer(("127.0.0.1", 0), _StandIn) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"https://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def reachable(campus, stand_in):
    change_cluster(actor=SYSTEM, cluster=campus.cluster, server=stand_in, token="not-a-real-token")


@pytest.fixture
def ids(campus, reachable):
    """Fills both branches with one of everything, and gives the ids of what is in Science."""

    def fill(tenant, namespace, asker):
        def ask(limit, **more):
            quota = {"cpu": {"limit": limit}}
            return requests.ask(
                actor=acting(asker), tenant=tenant, cluster=campus.cluster, quota=quota, reason=tenant.name, **more
            )

        campus.quota(tenant, "4")
        requests.approve(actor=SYSTEM, request=ask("6", until=timezone.now() + timedelta(days=3)))
        refusal = {"kind": "pods", "name": "big", "resource": "cpu", "short_by": 1500, "enforced": True}
        namespace.refusals.create(message=f"{tenant} is full", level=tenant, at=timezone.now(), **refusal)
        return {
            "request": ask("8"),
            "boost": tenant.allocations.get(source=Source.BOOST),
            "mapping": map_group(actor=SYSTEM, group=f"{tenant.slug}-staff", tenant=tenant, role="viewer"),
            "token": create_token(actor=acting(asker), name=f"for {tenant}")[0],
        }

    fill(campus.history, campus.history_ns, campus.historian)
    rows = fill(campus.vision, campus.vision_ns, campus.student)
    rows |= {
        "empty": campus.tenant(campus.vision, "Vision Interns"),
        "gone": campus.person("gone", "member", campus.vision),
    }
    offboard(actor=SYSTEM, user=rows["gone"])
    campus.sync(pod("vision", "vision-work"), pod("optics", "optics-work"), pod("history", "history-work"))
    rows |= {
        "closed": delete_namespace(actor=SYSTEM, namespace=campus.vision_data_ns),
        "namespace": campus.vision_ns,
        "membership": campus.student.memberships.get(),
    }
    rows |= {name: getattr(campus, name) for name in ("science", "physics", "vision", "optics", "student")}
    return SimpleNamespace(**{name: row.pk for name, row in rows.items()})


@pytest.fixture
def every_id(campus, ids):
    """`ids`, and those of what the API's packages add."""
    return vars(ids) | {name: row.pk for package in packages() for name, row in package.fill(campus).items()}


@pytest.fixture
def addresses(every_id):
    """Turns a path of the schema into one that names a real row."""
    rows = {"tenants": "vision", "requests": "request", "namespaces": "namespace", "allocations": "boost"}
    rows |= {"memberships": "membership", "group-mappings": "mapping", "people": "student", "tokens": "token"}
    for package in packages():
        rows |= package.ROWS
    return lambda path: path.format(id=every_id.get(rows.get(path.split("/")[0])), cluster="main")
