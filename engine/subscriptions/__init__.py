"""GraphQL subscriptions. Notifications only trigger reads: subscribers receive committed data."""
