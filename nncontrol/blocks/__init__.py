"""What a controller, an identifier and their state are."""
