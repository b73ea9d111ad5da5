"""Connections, notifications, query building and pagination."""
