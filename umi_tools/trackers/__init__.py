"""Poses from a tracker on the gripper. Its clock, its mounting and its faults are found from the video."""
