"""Refunds: commands, reports and reservations."""
