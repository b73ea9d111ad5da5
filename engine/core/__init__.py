"""The job runner, which makes every change to an order under its lock."""
