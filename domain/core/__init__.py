"""Models, enums, state machines and the change set that every concept uses."""
