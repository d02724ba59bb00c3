"""Typed text to plant equations and signals."""
