"""What a cluster says of itself that the rules need: its default priority class, and the scarce things it has."""

from tenants.clusters import adapter
from tenants.clusters.following import Mirror
from tenants.clusters.labels import Object
from tenants.clusters.models import Cluster
from tenants.quota.ledger.counter import Counter
from tenants.quota.quantities import thousandths


def _devices(node: Object) -> list[str]:
    allocatable = node.get("status", {}).get("allocatable", {})
    return sorted(name for name, amount in allocatable.items() if "/" in name and thousandths(amount))


def _balanced(service: Object) -> list[str]:
    return ["services.loadbalancers"] if service.get("status", {}).get("loadBalancer", {}).get("ingress") else []


def _default_value(priority_class: Object) -> list[int]:
    return [priority_class.get("value", 0)] if priority_class.get("globalDefault") else []


class Facts:
    def __init__(self, ledger: Counter) -> None:
        self.ledger = ledger
        self.classes, self.nodes, self.services = Mirror(_default_value), Mirror(_devices), Mirror(_balanced)
        self.sources: list[tuple[adapter.Kind, Mirror, dict[str, str]]] = [
            (adapter.PRIORITY_CLASS, self.classes, {}),
            (adapter.NODE, self.nodes, {}),
            (adapter.SERVICE, self.services, {"fieldSelector": "spec.type=LoadBalancer"}),
        ]

    def note_default_class(self) -> None:
        if self.classes.take_changes():
            # Should there be two, Kubernetes uses the lower.
            defaults = sorted((value, name) for (_, name), value in self.classes.all().items() if value)
            self.ledger.note(default_class=defaults[0][1] if defaults else "")

    def note_scarce(self, cluster: Cluster) -> None:
        if self.nodes.ready and self.services.ready and self.nodes.take_changes() | self.services.take_changes():
            held = (*self.nodes.all().values(), *self.services.all().values())
            if (scarce := sorted({name for names in held for name in names})) != cluster.scarce:
                Cluster.objects.filter(pk=cluster.pk).update(scarce=scarce)
