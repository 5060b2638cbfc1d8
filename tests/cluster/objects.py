"""Kubernetes objects and kinds that the cluster tests use."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

from portal.local.programs import program
from portal.local.seed import workloads
from tenants.clusters import adapter
from tenants.clusters.adapter import Kind

CONFIG_MAP = Kind("v1", "ConfigMap", "configmaps")
SECRET = Kind("v1", "Secret", "secrets")
JOB = Kind("batch/v1", "Job", "jobs")
CLUSTER_ROLE = Kind(adapter.RBAC, "ClusterRole", "clusterroles")


def pod(namespace, name, cpu="100m", **more):
    """One that stays pending, which spares the scheduler."""
    return workloads.pod(namespace, name, cpu, schedulerName="nobody", **more)


def named(name, namespace=None, **content):
    return {"metadata": {"name": name} | ({"namespace": namespace} if namespace else {}), **content}


def claim(namespace, name, size, **spec):
    wanted = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}
    return named(name, namespace, spec=wanted | spec)


def admitted(site, pods, clients):
    """Create them all at once. Gives those that got in; the rest must have been refused for want of room."""
    with ThreadPoolExecutor(clients) as pool:
        refusals = list(pool.map(site.refusal, pods))
    assert [refusal for refusal in refusals if refusal and " requested, but " not in refusal] == []
    return [body for body, refusal in zip(pods, refusals, strict=True) if not refusal]


def remove(site, body, kind=adapter.POD, **options):
    site.admin.delete(kind, body["metadata"]["name"], body["metadata"].get("namespace", ""), **options)


def resize(site, namespace, name, cpu):
    patch = {"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": cpu}}}]}}
    path = adapter.POD.path(namespace, name) + "/resize"
    return site.admin.call("PATCH", path, patch, "application/strategic-merge-patch+json")


def may(api, verb, resource, namespace="", group="", **more):
    attributes = {"verb": verb, "resource": resource, "namespace": namespace, "group": group, **more}
    path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
    return api.call("POST", path, {"spec": {"resourceAttributes": attributes}})["status"]["allowed"]


def kubectl(kubeconfig, *arguments):
    command = [program("kubectl"), "--kubeconfig", kubeconfig, "--cache-dir", kubeconfig.parent / "cache", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def forbid(site, name, namespace, group, resource, expression="false"):
    """Have the cluster itself reject writes of a resource in one namespace. Gives the step that lifts that."""
    version = "admissionregistration.k8s.io/v1"
    policies = Kind(version, "ValidatingAdmissionPolicy", "validatingadmissionpolicies")
    bindings = Kind(version, "ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings")
    rule = {"apiGroups": [group], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE"], "resources": [resource]}
    match = {"resourceRules": [rule], "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}}}
    validations = [{"expression": expression, "message": "the site forbids this"}]
    site.admin.create(policies, named(name, spec={"matchConstraints": match, "validations": validations}))
    site.admin.create(bindings, named(name, spec={"policyName": name, "validationActions": ["Deny"]}))
    return lambda: site.admin.delete(bindings, name)
