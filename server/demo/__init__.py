"""The sample data and the welcome message of `paystate demo`."""
