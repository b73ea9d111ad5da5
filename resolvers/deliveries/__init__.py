"""Root fields for outbound webhooks and their endpoints."""
