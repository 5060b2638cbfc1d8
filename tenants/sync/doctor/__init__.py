"""Examining an installation and its clusters, and saying what to mend. It changes nothing."""
