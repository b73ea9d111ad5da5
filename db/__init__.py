"""SQL, migrations and the embedded PostgreSQL server."""
