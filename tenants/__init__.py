"""The rules, a package per topic."""
