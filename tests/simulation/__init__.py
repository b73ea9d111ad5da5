"""Runs real servers and PostgreSQL under seeded fault injection, then checks the invariants."""
