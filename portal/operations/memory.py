"""Keeping the garbage collector out of a service's way."""

import gc
from importlib import import_module


def collect_seldom() -> None:
    """At Python's own thresholds, collecting took a quarter of the time of a first migration."""
    gc.set_threshold(20_000, 20, 100)


def settle_after(module: str) -> None:
    """Import the service's code, and never scan it again: full collections doubled the time of a ledger push."""
    import_module(module)
    gc.freeze()
