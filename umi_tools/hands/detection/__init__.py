"""Finds hands in images."""
