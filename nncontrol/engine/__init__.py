"""The sample loop, the plant integrators and their compilation."""
