"""Every write to the tree and its people."""
