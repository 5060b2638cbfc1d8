"""Examining what all clusters share: Redis, the services, keys and certificates."""

from collections.abc import Iterator
from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from tenants.clusters import certificates, encryption
from tenants.quota.ledger.connection import redis
from tenants.sync import health
from tenants.sync.doctor.findings import Finding, some

AUTHORITY_NOTICE = timedelta(days=90)


def examine(state: health.Health) -> Iterator[Finding]:
    yield _keys()
    yield _authority()
    if not state.redis:
        yield Finding("Redis", "It is not answering.", "Start it, or correct REDIS_URL. Until then growth is refused.")
        return
    yield _redis()
    yield _workers(state)
    yield _admission()


def _keys() -> Finding:
    keys = {str(secret): secret.key for secret in encryption.stored()}
    if lost := [name for name, key in keys.items() if key is None]:
        return Finding("Keys", f"No key opens {some(lost)}.", "Put the missing key back in TENURE_ENCRYPTION_KEYS.")
    if old := sum(map(bool, keys.values())):
        return Finding("Keys", f"{old} secrets are under an older key.", "Run `tenure reseal`.", is_advice=True)
    return Finding("Keys", f"All {len(keys)} stored secrets are under the first key.")


def _authority() -> Finding:
    trusted = certificates.parsed(certificates.authority(settings.TENURE_TLS_DIR))
    end, mend = trusted[0].not_valid_after_utc, "Replace it: `tenure authority next`, three times."
    if len(trusted) > 1:
        return Finding("Authority", "It is being replaced.", "Go on with `tenure authority next`.", is_advice=True)
    left = end - timezone.now()
    return Finding("Authority", f"Its last day is {end:%Y-%m-%d}.", mend * (left < AUTHORITY_NOTICE), left.days > 0)


def _redis() -> Finding:
    memory = redis().info("memory")
    if memory.get("maxmemory") and memory.get("maxmemory_policy") != "noeviction":
        found = f"When full, it drops keys ({memory.get('maxmemory_policy')}), which would falsify the ledger."
        return Finding("Redis", found, "Set its maxmemory-policy to noeviction.")
    return Finding("Redis", f"It answers, and uses {memory['used_memory_human']}.")


def _workers(state: health.Health) -> Finding:
    if not state.worker.alive:
        return Finding("Workers", "No sweep has run lately.", "See that beat and a worker are running, on this Redis.")
    if state.lag_seconds > health.SILENT_AFTER_SECONDS:
        found = f"A write has waited {state.lag_seconds:.0f} s to reach the ledger."
        return Finding("Workers", found, "Look in the workers' log for the error of tenure.dispatch.")
    return Finding("Workers", "Sweeps run, and the ledger has every write.")


def _admission() -> Finding:
    if not (servers := health.admission_processes()):
        return Finding("Admission", "None has reported lately.", "See that it is running, on this Redis.")
    trusted = map(certificates.signer_id, certificates.parsed(certificates.authority(settings.TENURE_TLS_DIR)))
    if {server.signer for server in servers} - set(trusted):
        found = "It serves a certificate from an authority that clusters are not told to trust."
        return Finding("Admission", found, "Give it and the workers the same TENURE_TLS_DIR.")
    return Finding("Admission", f"It runs on {some(sorted({server.host for server in servers}))}.")
