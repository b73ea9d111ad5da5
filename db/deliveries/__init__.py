"""Endpoints and the queue of outbound webhooks."""
