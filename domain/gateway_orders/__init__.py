"""Polling schedules and pending operations of the orders that exist at a gateway."""
