"""The gripper's angle sensor: its log, and its USB port."""
