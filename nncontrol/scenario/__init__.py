"""Scenarios: what a file or a Python call describes, and the runs that it gives."""
