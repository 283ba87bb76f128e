"""Cameras, grippers and tags: the shipped descriptions and the users' files."""
