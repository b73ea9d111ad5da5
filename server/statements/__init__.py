"""The file formats of bank statements."""
