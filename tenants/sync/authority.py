"""Replacing admission's authority in three steps, each allowed only once the one before has taken effect.

Clusters come to trust the new authority beside the old; admission changes to it; the old one is dropped. Workers and
admission follow the files by themselves, so at no moment is a certificate served that some cluster does not trust.
"""

import base64
from datetime import datetime, timedelta
from enum import Enum
from pathlib import Path

from tenants.clusters import adapter, certificates, install
from tenants.clusters.adapter import ClusterError
from tenants.clusters.certificates import NEXT_SIGNER, SIGNER, TRUSTED
from tenants.clusters.models import Cluster
from tenants.clusters.queries import api_of, clusters
from tenants.org.errors import RuleBroken
from tenants.org.secret_files import write_private
from tenants.sync import health

Files = dict[str, str]
# A kubelet takes up to about 90 s to show a changed Secret, and till then a worker could put the old bundle back.
SETTLE_SECONDS = 180


class Stage(Enum):
    STEADY = "One authority is trusted, and signs."
    ADDED = "A new authority is trusted beside the old one, which still signs."
    SWITCHED = "The new authority signs, and the old one is still trusted."


def read(directory: Path) -> Files:
    certificates.authority(directory)
    return {name: file.read_text() for name in (TRUSTED, SIGNER, NEXT_SIGNER) if (file := directory / name).exists()}


def write(directory: Path, files: Files) -> None:
    """In an order such that, stopped at any point, the folder is at one stage or the next."""
    for name in (NEXT_SIGNER, SIGNER, TRUSTED):
        if name in files:
            write_private(directory / name, files[name])
    if NEXT_SIGNER not in files:
        (directory / NEXT_SIGNER).unlink(missing_ok=True)


def fresh() -> Files:
    key = certificates.new_key()
    return {TRUSTED: certificates.issue(key, key), SIGNER: key}


def stage(files: Files) -> Stage:
    *older, newest = certificates.parsed(files[TRUSTED])
    if not older:
        return Stage.STEADY
    return Stage.SWITCHED if certificates.signer_id(newest) == certificates.key_id(files[SIGNER]) else Stage.ADDED


def advance(files: Files, now: datetime, settle_seconds: int = SETTLE_SECONDS) -> Files:
    """The files of the next stage. Raises RuleBroken, saying what it waits for, if that would be too soon."""
    newest = certificates.parsed(files[TRUSTED])[-1]
    match stage(files):
        case Stage.STEADY:
            new = fresh()
            return files | {TRUSTED: files[TRUSTED] + new[TRUSTED], NEXT_SIGNER: new[SIGNER]}
        case Stage.ADDED:
            settled = newest.not_valid_before_utc + certificates.BACKDATED + timedelta(seconds=settle_seconds)
            if now < settled:
                raise RuleBroken(f"Wait {(settled - now).seconds + 1} s more, for every worker to see the new files.")
            for cluster in clusters():
                _require_trust(cluster, certificates.as_pem(newest))
            return {TRUSTED: files[TRUSTED], SIGNER: files[NEXT_SIGNER]}
        case Stage.SWITCHED:
            _require_served(certificates.signer_id(newest))
            return {TRUSTED: certificates.as_pem(newest), SIGNER: files[SIGNER]}


def _require_trust(cluster: Cluster, pem: str) -> None:
    for kind in (adapter.VALIDATING_WEBHOOKS, adapter.MUTATING_WEBHOOKS):
        try:
            live = api_of(cluster).get(kind, install.WEBHOOK_CONFIGURATION) or {}
        except ClusterError as error:
            raise RuleBroken(f"{cluster} cannot be asked whether it trusts the new authority: {error}") from error
        bundles = (base64.b64decode(hook["clientConfig"].get("caBundle", "")) for hook in live.get("webhooks", ()))
        if not all(pem.encode() in bundle for bundle in bundles):
            raise RuleBroken(f"{cluster} does not trust the new authority yet. Workers see to that within seconds.")


def _require_served(signer: str) -> None:
    if not (servers := health.admission_processes()):
        raise RuleBroken("No admission process has reported lately, so what is served is not known.")
    if behind := sorted({server.host for server in servers if server.signer != signer}):
        raise RuleBroken(f"Admission on {', '.join(behind)} still serves a certificate from the old authority.")
