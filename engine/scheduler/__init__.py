"""Background jobs that become due over time."""
