"""Telling a tenant's own requests from those that the cluster makes for it."""

from portal.admission.calls import Object
from tenants.clusters.labels import PEOPLE_NAMESPACE


def is_tenants(request: Object) -> bool:
    """Whether it is from a person, or from a service account of the namespace itself."""
    user = request["userInfo"]
    name = user.get("username", "")
    if name.startswith("system:serviceaccount:"):
        return name.split(":")[2] in (PEOPLE_NAMESPACE, request["namespace"])
    return not name.startswith("system:") and "system:masters" not in user.get("groups", ())
