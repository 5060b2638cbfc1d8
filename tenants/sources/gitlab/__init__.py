"""GitLab as the source of truth for a subtree: read it whole, then make the tree match."""
