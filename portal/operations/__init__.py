"""What it takes to run Tenure: probes, metrics, logs, limits on requests, and backups."""
