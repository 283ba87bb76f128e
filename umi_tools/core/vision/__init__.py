"""Cameras, lenses, images and tags."""
