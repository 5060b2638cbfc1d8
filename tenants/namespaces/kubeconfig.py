"""A person's own way into a cluster."""

import base64
import shlex
from datetime import timedelta

import yaml
from django.conf import settings

from tenants.clusters import adapter, labels
from tenants.clusters.adapter import ClusterError
from tenants.clusters.labels import Object
from tenants.clusters.models import Cluster
from tenants.clusters.queries import api_of
from tenants.namespaces import manifests, queries
from tenants.namespaces.models import Namespace
from tenants.org import audit
from tenants.org.access import Actor, require_whole_person
from tenants.org.actions.tokens import create_token
from tenants.org.errors import BadInput, Forbidden, Unavailable
from tenants.org.models import User

INLINE_LIFE = timedelta(hours=12)
RENEWED_LIFE = timedelta(hours=1)
EXEC_VERSION = "client.authentication.k8s.io/v1"


def _require_a_role(actor: Actor) -> User:
    user = require_whole_person(actor)
    if not (actor.is_operator or actor.held):
        raise Forbidden("You have no role yet. Ask an admin of your group to add you.")
    return user


def account_token(user: User, cluster: Cluster, life: timedelta) -> Object:
    """A token says only who someone is. What they may do is in the bindings, so it follows their roles."""
    account = manifests.account(manifests.Person(user.key, user.email))
    path = adapter.SERVICE_ACCOUNT.path(labels.PEOPLE_NAMESPACE, account["metadata"]["name"]) + "/token"
    wanted = {"spec": {"expirationSeconds": int(life.total_seconds())}}
    api = api_of(cluster)
    try:
        with adapter.ignoring(404):
            return api.call("POST", path, wanted)["status"]
        api.apply(adapter.SERVICE_ACCOUNT, account)
        return api.call("POST", path, wanted)["status"]
    except ClusterError as error:
        raise Unavailable(f"{cluster} gave no token: {error}") from error


def exec_credential(*, actor: Actor, cluster: Cluster) -> Object:
    """What a renewing kubeconfig fetches each time kubectl runs."""
    status = account_token(_require_a_role(actor), cluster, RENEWED_LIFE)
    return {"apiVersion": EXEC_VERSION, "kind": "ExecCredential", "status": status}


def _command(command: str, arguments: list[str], interactive: str, **more: object) -> Object:
    plugin = {"apiVersion": EXEC_VERSION, "command": command, "args": arguments, "interactiveMode": interactive}
    return {"exec": plugin | more}


def _renewing(actor: Actor, cluster: Cluster) -> Object:
    _, secret = create_token(actor=actor, name=f"kubeconfig for {cluster}"[:100], renews_cluster=cluster.name)
    url = shlex.quote(f"{settings.TENURE_URL}/api/v1/clusters/{cluster}/credential/")
    advice = shlex.quote(
        f"Tenure gave no token. If this kubeconfig has expired, get a new one at {settings.TENURE_URL}"
    )
    # The secret goes by standard input: on a shared login node anyone can read a command's arguments.
    script = (
        f'echo "Authorization: Bearer $TENURE_TOKEN" | curl -fsS --max-time 20 -X POST -H @- {url}'
        f" || {{ echo {advice} >&2; exit 1; }}"
    )
    return _command("sh", ["-c", script], "Never", env=[{"name": "TENURE_TOKEN", "value": secret}])


def _by_provider(cluster: Cluster) -> Object:
    arguments = ["oidc-login", "get-token", f"--oidc-issuer-url={settings.TENURE_OIDC_ISSUER}"]
    arguments += [f"--oidc-client-id={cluster.oidc_client_id}", "--oidc-extra-scope=email"]
    return _command("kubectl", arguments, "IfAvailable")


def uses_provider(cluster: Cluster) -> bool:
    """Whether a renewing kubeconfig signs in at the OIDC provider, for which kubectl needs the oidc-login plugin."""
    return bool(cluster.oidc_client_id and settings.TENURE_OIDC_ISSUER)


def issue_kubeconfig(*, actor: Actor, cluster: Cluster, renewing: bool, namespace: Namespace | None = None) -> str:
    """With a context for each of the person's namespaces, `namespace` or the oldest being the current one."""
    user = _require_a_role(actor)
    if namespace and namespace.cluster_id != cluster.pk:
        raise BadInput(f"{namespace} is not on {cluster}.", field="namespace")
    if not renewing:
        credentials = {"token": account_token(user, cluster, INLINE_LIFE)["token"]}
    else:
        credentials = _by_provider(cluster) if uses_provider(cluster) else _renewing(actor, cluster)
    open_to_them = queries.mine(actor).filter(cluster=cluster, delete_asked_at=None).order_by("pk")
    first = [namespace.name] if namespace else []
    names = list(dict.fromkeys([*first, *open_to_them.values_list("name", flat=True)[:50]])) or ["default"]
    who = f"{user.email}@{cluster}"
    audit.record(actor, "kubeconfig.issued", None, who, new={"renewing": renewing})
    return written(cluster, who, credentials, names)


def written(cluster: Cluster, who: str, credentials: Object, names: list[str]) -> str:
    """A kubeconfig with a context for each of these namespaces, the first being the current one."""
    server = {"server": cluster.server, "certificate-authority-data": base64.b64encode(cluster.ca.encode()).decode()}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": f"{cluster}/{names[0]}",
        "clusters": [{"name": cluster.name, "cluster": server}],
        "users": [{"name": who, "user": credentials}],
        "contexts": [
            {"name": f"{cluster}/{name}", "context": {"cluster": cluster.name, "user": who, "namespace": name}}
            for name in names
        ],
    }
    return yaml.safe_dump(config, sort_keys=False, width=1_000_000)
