"""Synchronization with gateways: polls, captures, voids and refunds."""
