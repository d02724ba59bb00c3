"""Turns a block's `step` into machine code, and keeps the result."""
