"""Ingestion of gateway webhooks."""
