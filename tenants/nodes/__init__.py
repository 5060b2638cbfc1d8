"""Node inventory, ownership, leases and placement."""
