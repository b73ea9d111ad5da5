"""The journal, closed periods and rollups."""
