"""Judges demonstrations, and validates finished datasets."""
