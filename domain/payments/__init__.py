"""Payment attempts: creation, commands, reports and captures."""
