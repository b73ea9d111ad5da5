"""SQL for settlements, bank lines and their mismatches."""
