"""Measurements against truth. docs/figures.md has the results."""
