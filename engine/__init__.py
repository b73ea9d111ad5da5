"""Application services, the job runner that commits their changes, and background workers."""
