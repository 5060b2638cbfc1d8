"""An organisation of a standard size with no cluster behind it. Import it once Django is set up."""

from django.conf import settings
from django.core.management import call_command

from portal.local.processes import LOOPBACK, free_port
from portal.local.seed import generated
from portal.local.seed.generated import SIZES
from tenants.clusters import certificates
from tenants.clusters.actions import register_cluster
from tenants.clusters.models import Cluster, Webhooks
from tenants.namespaces.models import State
from tenants.org.access import SYSTEM
from tenants.quota.ledger.connection import Ledger
from tenants.quota.ledger.counter import Counter
from tenants.quota.resources import CLAIMS, PODS, SERVICES
from tenants.sync.ledger import push_ledger

__all__ = ["SIZES", "plant"]


def plant(size: str) -> Cluster:
    """In place of whatever the database held, on a cluster named after the size, with its ledger ready."""
    call_command("flush", interactive=False, verbosity=0)
    credentials = {"server": f"https://{LOOPBACK}:{free_port()}", "ca": certificates.authority(settings.TENURE_TLS_DIR)}
    cluster = register_cluster(actor=SYSTEM, name=size, token="unused", **credentials)
    generated.plant(cluster, SIZES[size])
    Cluster.objects.update(webhooks=Webhooks.ENFORCING)
    cluster.namespaces.update(state=State.READY, uid="uid", pushed=1)
    push_ledger(cluster)
    for kind in (PODS, CLAIMS, SERVICES):
        Counter(Ledger(size)).finish_recount(kind, set())
    return Cluster.objects.get()
