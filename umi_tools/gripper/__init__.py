"""Gripper width from the finger tags."""
