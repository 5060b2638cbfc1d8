"""What the steps of one apply share, and what it comes to."""

from dataclasses import dataclass, field

from tenants.clusters.models import Cluster
from tenants.org.access import Actor
from tenants.org.errors import BadInput
from tenants.org.models import Tenant
from tenants.sources.changes import Change, Verb
from tenants.sources.orgfile.reading import Entry


@dataclass
class Applying:
    actor: Actor
    top: Tenant
    remove: bool
    clusters: dict[str, Cluster]
    tenants: dict[Entry, Tenant] = field(default_factory=dict)  # in the file's order, once each has its place
    changes: list[Change] = field(default_factory=list)
    kept: list[Change] = field(default_factory=list)  # what differs from the file and was left

    def cluster(self, name: str) -> Cluster:
        if name not in self.clusters:
            known = ", ".join(self.clusters) or "none"
            raise BadInput(f"There is no cluster called {name[:63]}. Registered: {known}.")
        return self.clusters[name]

    def note(self, verb: Verb, kind: str, place: str, detail: str = "") -> None:
        (self.kept if verb == Verb.KEEP else self.changes).append(Change(verb, kind, place, detail))

    def removes(self, kind: str, place: str, detail: str = "") -> bool:
        """Note something that the file leaves out, and say whether it is to go."""
        self.note(Verb.REMOVE if self.remove else Verb.KEEP, kind, place, detail)
        return self.remove
