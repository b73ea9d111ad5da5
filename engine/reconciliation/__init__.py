"""Reconciliation of stored orders with a gateway's transaction lists."""
