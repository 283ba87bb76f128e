"""Puts poses, widths and images on one clock, as episodes."""
