"""The dashboard, a module per topic."""
