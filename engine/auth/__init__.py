"""Authentication of API keys and checkout tokens."""
