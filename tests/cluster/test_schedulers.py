"""Queues on a real API server, with Kueue's CRDs and a stand-in for YuniKorn's REST API. Neither scheduler runs."""

import base64
import gzip
import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml
from django.conf import settings
from hypothesis import given
from hypothesis import settings as examples

from portal.local.site import eventually
from tenants.clusters import adapter, labels
from tenants.clusters.adapter import ClusterError
from tenants.schedulers import fairness, kueue, names
from tenants.schedulers.yunikorn import queues
from tests.cluster.objects import CONFIG_MAP, JOB, kubectl, named, pod, remove, resize
from tests.tenants.schedulers.trees import COMPUTE, ceiling, cohorts_in, samples

SCHEDULER = "clusters/demo/scheduler/"
CRDS = settings.BASE_DIR.parent / "shared/data/kueue"
needs_crds = pytest.mark.skipif(not CRDS.exists(), reason="Kueue's CRDs are not beside the project")
SITE = "partitions:\n- name: default\n  queues:\n  - name: root\n    queues: [{name: system, submitacl: ' ops'}]\n"


def state(site, **wanted):
    return eventually(lambda: (now := site.call("GET", SCHEDULER)).items() >= wanted.items() and now, pause=0.1)


def is_admitted(site, body):
    return not site.refusal(body, dryRun="All")


def config_map(site):
    return site.admin.get(CONFIG_MAP, "yunikorn-configs", "yunikorn")


def document(site):
    found = config_map(site)
    packed = found.get("binaryData", {}).get("queues.yaml.gz")
    return gzip.decompress(base64.b64decode(packed)).decode() if packed else found["data"].get("queues.yaml", "")


def edit(site, text):
    patch = {"data": {"queues.yaml": text}, "binaryData": None}
    site.admin.patch(CONFIG_MAP, "yunikorn-configs", "yunikorn", patch)


@pytest.fixture
def rest(site):
    """Answers as YuniKorn does. It refuses documents that hold `refuses`, and loads none that holds `ignores`."""

    class Rest(BaseHTTPRequestHandler):
        refuses = ignores = "never"
        loaded = ""

        def do_GET(self):
            if Rest.ignores not in (text := document(site)):
                Rest.loaded = hashlib.sha256(text.encode()).hexdigest().upper()
            self.answer({"Checksum": Rest.loaded})

        def do_POST(self):
            refused = Rest.refuses in self.rfile.read(int(self.headers["Content-Length"])).decode()
            self.answer({"allowed": not refused, "reason": "a rule of a later release"})

        def answer(self, body):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Rest) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        Rest.url = f"http://127.0.0.1:{server.server_port}"
        yield Rest
        server.shutdown()


def test_a_scheduler_that_is_not_installed_is_refused(site):
    for scheduler in ("yunikorn", "kueue"):
        status, answer = site.send("PATCH", SCHEDULER, {"scheduler": scheduler})
        assert status == 409 and "is not installed" in str(answer)


def test_yunikorn_takes_over_compute_tenant_by_tenant_and_gives_it_back(site, rest, writes):
    site.admin.create(adapter.NAMESPACE, named("yunikorn"))
    site.admin.create(
        CONFIG_MAP, named("yunikorn-configs", "yunikorn", data={"queues.yaml": SITE, "log.level": "INFO"})
    )
    old, new = site.tenant(name="Old", cpu=2), site.tenant(name="New", cpu=2)
    site.namespace(old, "old")
    earlier = site.admin.create(adapter.POD, pod("old", "earlier", "1"))

    site.call("PATCH", SCHEDULER, {"scheduler": "yunikorn", "yunikorn_url": rest.url})

    def has_switched():
        assert not is_admitted(site, pod("old", "large", "2")), "the limit lapsed during the switch"
        return site.call("GET", SCHEDULER)["outside"] == {"old": 1}

    eventually(has_switched)
    site.namespace(new, "new")
    annotations = site.admin.get(adapter.NAMESPACE, "new")["metadata"]["annotations"]
    assert annotations[names.PARENT_QUEUE] == "root.tenure._new" and "- name: new\n" in document(site)
    assert "name: system" in document(site) and config_map(site)["data"]["log.level"] == "INFO"
    waiting = eventually(
        lambda: not site.refusal(pod("new", "waits", "50")) and site.admin.get(adapter.POD, "waits", "new")
    )
    assert waiting["spec"]["schedulerName"] == "yunikorn"
    assert not is_admitted(site, pod("old", "large", "2"))
    member = site.kubernetes_as(site.person(new, "member"))
    eventually(lambda: not site.refusal(pod("new", "try"), api=member, dryRun="All"))
    with pytest.raises(ClusterError, match="ties this to its queue"):
        member.patch(adapter.POD, "waits", "new", {"metadata": {"labels": {names.APPLICATION: "other"}}})
    with pytest.raises(ClusterError, match="grows in place"):
        resize(site, "new", "waits", "60")
    remove(site, earlier)
    state(site, phase="queueing", in_sync=True)
    eventually(lambda: is_admitted(site, pod("old", "large", "50")))

    # A move gives the namespace a new queue, which its pod is not in.
    site.call("PATCH", f"tenants/{new}/", {"parent": site.tenant(name="Up")})
    state(site, outside={"new": 1})
    eventually(lambda: is_admitted(site, pod("new", "small", "0")))
    assert (
        site.admin.get(adapter.NAMESPACE, "new")["metadata"]["annotations"][names.PARENT_QUEUE]
        == "root.tenure._up._new"
    )
    remove(site, waiting)

    # Drift is repaired around what the site adds, compressed once that is large, and nothing is written twice.
    edit(site, SITE.replace("submitacl", f"properties: {{note: {'x' * 300_000}}}, submitacl"))
    eventually(lambda: "binaryData" in config_map(site) and "_old" in document(site))
    assert "queues.yaml" not in config_map(site)["data"] and "xxx" in document(site)
    edit(site, SITE)
    eventually(lambda: "_old" in document(site))
    state(site, phase="queueing", in_sync=True)
    good, before = document(site), [write for write in writes() if write[1] == "configmaps"]
    site.call("PATCH", SCHEDULER, {})
    state(site, in_sync=True)
    assert [write for write in writes() if write[1] == "configmaps"] == before

    rest.refuses = 'vcore: "7"'
    site.set_quota(old, {"cpu": {"limit": "7"}})
    assert "a rule of a later release" in state(site, phase="failing")["error"] and document(site) == good
    eventually(lambda: not is_admitted(site, pod("old", "large", "50")))
    rest.refuses, rest.ignores = "never", 'vcore: "7"'
    eventually(lambda: "did not load" in (site.call("GET", SCHEDULER)["error"] or ""), pause=0.2)
    assert document(site) == good
    assert "The queues of demo cannot be written" in str(site.call("GET", "notifications/"))

    site.call("PATCH", SCHEDULER, {"scheduler": None})
    state(site, phase="none", in_sync=True)
    assert not queues.holds_ours(document(site)) and "name: system" in document(site)
    assert not is_admitted(site, pod("old", "large", "50"))
    eventually(lambda: "annotations" not in site.admin.get(adapter.NAMESPACE, "old")["metadata"])


@pytest.fixture(scope="module")
def crds(site):
    assert kubectl(site.demo.cluster.kubeconfig, "apply", "--server-side", "-f", CRDS).returncode == 0
    assert kubectl(site.demo.cluster.kubeconfig, "wait", "--for=condition=established", "crd", "--all").returncode == 0


@needs_crds
@examples(max_examples=12)
@given(samples())
def test_kueues_crds_accept_every_field_of_every_export(site, crds, sample):
    for body in yaml.safe_load_all(kueue.export(sample.grown(), COMPUTE)):
        body["metadata"] |= {"namespace": "default"} if "namespace" in body["metadata"] else {}
        site.admin.create(kueue.KINDS[body["kind"]], body, dryRun="All", fieldValidation="Strict")


def gated(namespace, name, cpu):
    """As Kueue's own webhook leaves a pod."""
    return pod(namespace, name, cpu, schedulingGates=[{"name": names.GATE}])


@needs_crds
def test_kueue_gets_the_tree_keeps_it_and_is_left_only_once_nothing_waits(site, crds, writes):
    def cohorts():
        return cohorts_in(site.admin.all(kueue.COHORT))

    faculty = site.tenant(name="Faculty")
    site.set_quota(faculty, {"cpu": {"limit": "10", "guarantee": "6"}})
    lab = site.tenant(faculty, "Lab")
    site.set_quota(lab, {"cpu": {"limit": "8", "guarantee": "2"}})
    site.admin.create(
        kueue.COHORT, named("theirs", apiVersion=kueue.VERSION, kind="Cohort", spec={"resourceGroups": []})
    )
    site.call("PATCH", SCHEDULER, {"scheduler": "kueue"})
    state(site, phase="queueing")
    site.namespace(lab, "lab")
    assert site.admin.get(kueue.LOCAL, "default", "lab")["spec"]["clusterQueue"] == "tenure-lab"
    assert [ceiling(cohorts(), name, "cpu") for name in ("tenure-faculty", "tenure-lab")] == [10_000, 8000]

    eventually(lambda: not site.refusal(gated("lab", "waits", "50")))
    assert "Kueue did not take this pod" in site.refusal(pod("lab", "escapes"))
    member = site.kubernetes_as(site.person(lab, "member"))
    template = {"spec": pod("lab", "")["spec"] | {"restartPolicy": "Never"}}
    job = named("job", "lab", spec={"suspend": True, "template": template})
    job["metadata"]["labels"] = {names.QUEUE_NAME: "other"}
    eventually(lambda: not site.refusal(job, JOB, member))
    assert labels.labels_of(site.admin.get(JOB, "job", "lab"))[names.QUEUE_NAME] == "default"
    with pytest.raises(ClusterError, match="ties this to its queue"):
        member.patch(adapter.POD, "waits", "lab", {"spec": {"schedulingGates": None}})
    with pytest.raises(ClusterError, match="ties this to its queue"):
        member.patch(JOB, "job", "lab", {"metadata": {"labels": None}})
    member.patch(JOB, "job", "lab", {"metadata": {"labels": {"mine": "yes"}}})

    site.set_quota(lab, {"cpu": {"limit": "5", "guarantee": "4"}})
    eventually(lambda: ceiling(cohorts(), "tenure-lab", "cpu") == 5000)
    site.admin.patch(kueue.COHORT, "tenure-lab", "", {"spec": {"resourceGroups": []}})
    site.admin.delete(kueue.LOCAL, "default", "lab")
    eventually(
        lambda: ceiling(cohorts(), "tenure-lab", "cpu") == 5000 and site.admin.get(kueue.LOCAL, "default", "lab")
    )
    gone = site.tenant(lab, "Gone")
    eventually(lambda: "tenure-gone" in cohorts())
    site.call("DELETE", f"tenants/{gone}/")
    eventually(lambda: "tenure-gone" not in cohorts())
    state(site, phase="queueing", in_sync=True)
    before = [write for write in writes() if write[1].endswith(("cohorts", "queues", "flavors"))]
    site.call("PATCH", SCHEDULER, {})
    state(site, in_sync=True)
    assert [write for write in writes() if write[1].endswith(("cohorts", "queues", "flavors"))] == before

    site.admin.patch(kueue.LOCAL, "default", "lab", {"status": {"pendingWorkloads": 1}}, "status")
    site.call("PATCH", SCHEDULER, {"scheduler": None})
    state(site, phase="leaving", waiting_for="Work is still waiting in Kueue, in lab.")
    assert "requested, but" in site.refusal(gated("lab", "large", "50"))
    site.admin.patch(kueue.LOCAL, "default", "lab", {"status": {"pendingWorkloads": 0}}, "status")
    state(site, phase="none")
    assert [found["metadata"]["name"] for kind in kueue.KINDS.values() for found in site.admin.all(kind)] == ["theirs"]


@needs_crds
def test_one_scheduler_gives_way_to_the_other_and_detaching_leaves_nothing(site, crds):
    site.admin.apply(adapter.NAMESPACE, named("yunikorn", apiVersion="v1", kind="Namespace"))
    site.admin.delete(CONFIG_MAP, "yunikorn-configs", "yunikorn")
    site.admin.create(CONFIG_MAP, named("yunikorn-defaults", "yunikorn", data={"queues.yaml": SITE}))
    site.namespace(site.tenant(), "last")
    site.call("PATCH", SCHEDULER, {"scheduler": "yunikorn", "yunikorn_url": None})
    eventually(lambda: site.call("GET", SCHEDULER)["phase"] in ("handing_over", "queueing"), pause=0.1)
    assert "name: last" in document(site) and "name: system" in document(site)

    site.call("PATCH", SCHEDULER, {"scheduler": "kueue"})
    eventually(lambda: site.admin.get(kueue.LOCAL, "default", "last"), pause=0.1)
    assert not queues.holds_ours(document(site))

    site.call("POST", "clusters/demo/detach/")
    eventually(lambda: site.send("GET", "clusters/demo/")[0] == 404, pause=0.2)
    kinds = [*kueue.KINDS.values(), *fairness.KINDS.values()]
    assert [found for kind in kinds for found in site.admin.all(kind, labelSelector=labels.MANAGED)] == []
    assert is_admitted(site, pod("last", "free"))
