"""Migrations, backups, exports, audits and metrics."""
