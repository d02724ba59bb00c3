"""Online identifiers."""
