"""Error and anomaly messages: a code with parameters, rendered separately for each audience."""
