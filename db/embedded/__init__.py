"""The embedded PostgreSQL server, which runs as a child process when no database URL is set."""
