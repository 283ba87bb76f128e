"""Follows the tool's path with a robot arm, and says where it cannot."""
