import threading

from tenants.clusters.adapter import POD, ClusterError
from tenants.clusters.following import Mirror, follow


def named(name, version="1"):
    return {"metadata": {"name": name, "resourceVersion": version}}


class Expiring:
    """An API server whose first watch is told that its version is too old."""

    def __init__(self, stop):
        self.stop, self.lists, self.watched_from = stop, [([named("a"), named("b")], "5"), ([named("b")], "9")], []

    def pages(self, kind):
        yield self.lists.pop(0)

    def watch(self, kind, version, stop):
        self.watched_from.append(version)
        if self.lists:
            raise ClusterError("too old resource version", 410)
        yield "ADDED", named("c", "10")
        self.stop.set()


def test_after_410_it_lists_again_and_notices_what_went_meanwhile():
    stop, mirror = threading.Event(), Mirror(lambda found: found["metadata"]["name"])
    api = Expiring(stop)

    follow(api, POD, mirror, stop)

    assert api.watched_from == ["5", "9"]
    assert mirror.take_changes() == {("", "a"): None, ("", "b"): "b", ("", "c"): "c"}
