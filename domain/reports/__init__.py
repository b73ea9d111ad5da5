"""Reports from gateways and partners, and their ingestion."""
