"""Ingestion of gateway payouts and bank statements."""
