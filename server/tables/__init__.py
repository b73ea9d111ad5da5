"""Reads CSV, TSV, JSON Lines and Excel files as tables of typed values."""
