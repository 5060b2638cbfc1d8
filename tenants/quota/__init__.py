"""Quantities, allocations, object sizes, the Redis ledger and requests for more."""
