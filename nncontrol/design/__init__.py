"""Controller design from the nominal plant."""
