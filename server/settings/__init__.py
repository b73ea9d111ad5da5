"""Settings, and their parsing from the environment."""
