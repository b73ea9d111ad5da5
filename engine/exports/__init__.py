"""Exports as CSV and Excel files."""
