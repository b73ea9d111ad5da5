"""Outbound webhooks: every event is delivered at least once to each endpoint that subscribes to it."""
