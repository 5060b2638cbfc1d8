"""Finding the programs that the local stack runs: on PATH, else fetched from conda-forge once."""

import asyncio
import fcntl
import os
import shutil
import sys
from pathlib import Path

import platformdirs

from portal.local.processes import StackError

_PACKAGES = {
    "redis-server": "redis-server >=7",
    "etcd": "etcd >=3.4",
    "kube-apiserver": "kubernetes-server 1.34.*",
    "kube-controller-manager": "kubernetes-server 1.34.*",
    "kube-scheduler": "kubernetes-server 1.34.*",
    "kubectl": "kubernetes-server 1.34.*",  # which depends on the client
    "helm": "kubernetes-helm >=3.14",
    "initdb": "postgresql >=15",
    "postgres": "postgresql >=15",
}


def program(name: str) -> str:
    if found := shutil.which(name):
        return found
    spec = _PACKAGES[name]
    # PostgreSQL will not run as root, and the user that it drops to cannot enter root's home.
    cache = platformdirs.site_cache_path("tenure") if os.geteuid() == 0 else platformdirs.user_cache_path("tenure")
    prefix = cache / spec.split()[0]
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "complete").exists():
            print(f"Fetching {spec} from conda-forge into {prefix} (once) ...", file=sys.stderr)
            _fetch(spec, prefix)
            (prefix / "complete").touch()
    return str(prefix / "bin" / name)


def _fetch(spec: str, prefix: Path) -> None:
    import rattler

    async def fetch() -> None:
        records = await rattler.solve(["conda-forge"], [spec], virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, prefix, show_progress=False)

    try:
        asyncio.run(fetch())
    except Exception as error:  # rattler's errors share no base class
        raise StackError(
            f"Could not fetch {spec} from conda-forge: {error}\nInstall it yourself, put it on PATH and try again."
        ) from error
