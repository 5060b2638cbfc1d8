"""The labels by which pods find their queues. Admission imports this, so it needs no Django."""

import hashlib

YUNIKORN, KUEUE = "yunikorn", "kueue"

STAMP = "tenure.internal/queue"
WRITES_LIMITED = "tenure.internal/writes-limited"

APPLICATION = "yunikorn.apache.org/app-id"
ASKED_QUEUE = "yunikorn.apache.org/queue"
PARENT_QUEUE = "yunikorn.apache.org/parentqueue"

# Kueue gives the LocalQueue of this name to whatever names none.
LOCAL_QUEUE = "default"
QUEUE_NAME = "kueue.x-k8s.io/queue-name"
GATE = "kueue.x-k8s.io/admission"
MANAGED_POD = "kueue.x-k8s.io/managed"
POD_SET = "kueue.x-k8s.io/podset"


def stamp(steering: str, parent_queue: str, namespace: str) -> str:
    """Marks a pod as sent to this queue since the last switch. It changes when the queue moves."""
    return hashlib.sha256(f"{steering} {parent_queue} {namespace}".encode()).hexdigest()[:20]
