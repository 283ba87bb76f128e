"""Tells the user what happened."""
