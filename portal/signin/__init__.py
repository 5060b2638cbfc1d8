"""Signing in to the dashboard: OIDC and local accounts."""
