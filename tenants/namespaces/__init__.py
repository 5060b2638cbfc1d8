"""Namespaces: their names, guard rails and access."""
