"""Gateway adapters, which convert each gateway's API to domain reports."""
