"""The tree as one queue, `root.tenure`, and one placement rule, beside whatever else the document holds."""

import hashlib
import re
from collections.abc import Iterable

from tenants.clusters import labels
from tenants.clusters.labels import Object
from tenants.org.errors import RuleBroken
from tenants.quota.quantities import canonical
from tenants.quota.sizes import Size
from tenants.schedulers.tree import Branch
from tenants.schedulers.writing import written
from tenants.schedulers.yunikorn import reading, rules

TOP = "tenure"
LARGEST_DOCUMENT = 32 * 2**20
# It reads only the Namespace object, which tenants cannot write.
RULE = {
    "name": "tag",
    "value": "namespace",
    "create": False,
    "parent": {"name": "tag", "value": "namespace.parentqueue", "create": False},
}
# What YuniKorn does when it is given no document.
BUILT_IN = written(
    {
        "partitions": [
            {
                "name": "default",
                "placementrules": [{"name": "tag", "value": "namespace", "create": True}],
                "queues": [{"name": "root", "submitacl": "*"}],
            }
        ]
    }
)
# YuniKorn drops a max that is all zeros. One of this, which no node has, keeps it.
KEEPS_ZERO = "tenure.internal/limited"

_BEGIN, _END = "    # Tenure writes from here. Change these queues in the portal.\n", "    # Tenure writes to here.\n"


def _queue_name(slug: str) -> str:
    # No namespace has an underscore, so this is never the name of a sibling leaf, nor `root`.
    return f"_{slug}"


def path_of(slugs: Iterable[str]) -> str:
    """Of a tenant's queue, from the slugs below the root down to it."""
    return ".".join(["root", TOP, *map(_queue_name, slugs)])


def _quantities(size: Size) -> dict[str, str]:
    return {rules.CPU if key == "cpu" else key: canonical(key, figure) for key, figure in size.items()}


def _queue(branch: Branch, name: str, everywhere: Object) -> Object:
    """A tenant is always a parent and a namespace always a leaf: a queue that changes kind strands its pods."""
    queue: Object = {"name": name, "parent": True, **everywhere}
    most = branch.limits | ({KEEPS_ZERO: 1} if branch.limits and not any(branch.limits.values()) else {})
    sizes = {part: _quantities(size) for part, size in (("guaranteed", branch.guarantees), ("max", most)) if size}
    if sizes:
        queue["resources"] = sizes
    children = [{"name": namespace, **everywhere} for namespace in branch.namespaces]
    children += [_queue(child, _queue_name(child.slug), everywhere) for child in branch.children]
    return queue | ({"queues": children} if children else {})


def is_ours(queue: Object) -> bool:
    return queue.get("name") == TOP and labels.MANAGED in queue.get("properties", {})


def holds_ours(text: str) -> bool:
    return labels.MANAGED in text


def _default_partition(document: Object) -> Object:
    for partition in document["partitions"]:
        if partition["name"] == "default":
            return partition
    raise RuleBroken("YuniKorn's document has no partition called default, which is where Kubernetes' pods go.")


def without_ours(text: str) -> str:
    """What the site keeps in the document. Raises TenureError if that cannot be read."""
    before, _, rest = text.partition(_BEGIN)
    _, found, after = rest.partition(_END)
    # Cut out unread where the markers have survived: ours can be a thousand times the rest.
    document = reading.read(before + after if found else text, LARGEST_DOCUMENT)
    partition = _default_partition(document)
    root = partition["queues"][0]
    if others := [queue for queue in root.pop("queues", ()) if not is_ours(queue)]:
        root["queues"] = others
    placement = partition.get("placementrules", [])
    if placement[:1] == [RULE]:
        del placement[0]
    return written(document)


def document(tree: Branch, kept: str) -> Object:
    """`kept` is from `without_ours`."""
    whole = reading.read(kept, LARGEST_DOCUMENT)
    partition = _default_partition(whole)
    root = partition["queues"][0]
    if any(queue.get("name", "").lower() == TOP for queue in root.get("queues", ())):
        raise RuleBroken(f"YuniKorn has a queue root.{TOP} that is not Tenure's. Rename it.")
    # Where root has this, every queue must.
    everywhere = {"maxapplications": root["maxapplications"]} if root.get("maxapplications") else {}
    ours = {"name": TOP, "submitacl": "*", "properties": {labels.MANAGED: "true"}} | _queue(tree, TOP, everywhere)
    root["queues"] = [*root.pop("queues", ()), ours]
    # A partition with no rules has an unwritten `provided` one, which the site's own pods may rely on.
    partition["placementrules"] = [RULE, *(partition.get("placementrules") or [{"name": "provided"}])]
    return whole


def _uncut(text: str) -> str:
    """YuniKorn cuts out what follows `checksum: ` before it takes its checksum, so that is spelled another way."""
    if "checksum: " not in text:
        return text
    return re.sub(r"^( *)([\w./-]*checksum): ", r'\1"\2": ', text, flags=re.M).replace("checksum: ", r"checksum:\x20")


def export(tree: Branch, kept: str) -> str:
    """Raises RuleBroken if YuniKorn would refuse it."""
    whole = document(tree, kept)
    if problems := rules.problems(whole):
        raise RuleBroken(f"YuniKorn would refuse the document. {' '.join(problems[:3])}")
    # Its name and its first lines mark our queue, whose end is the next line that is indented less.
    start = rf'^    - name: {TOP}\n(?=      submitacl: "\*"\n      properties:\n        {labels.MANAGED})'
    return re.sub(rf"{start}(?:      .*\n)*+", lambda ours: _BEGIN + ours[0] + _END, _uncut(written(whole)), flags=re.M)


def checksum(text: str) -> str:
    """As YuniKorn reports it for the document that it has loaded."""
    return hashlib.sha256(text.encode()).hexdigest().upper()
