"""Locking, loading, writing and listing orders."""
