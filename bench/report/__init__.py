"""Renders a result as tables and a chart."""
