"""The `paystate` command."""
