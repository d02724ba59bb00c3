"""Ready scenario files, run by name."""
