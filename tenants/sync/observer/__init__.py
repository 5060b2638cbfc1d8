"""Lists and watches each cluster: confirms and releases reservations, recounts, notices drift, and reports."""
