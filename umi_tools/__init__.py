"""Turns handheld-gripper footage into robot-action episodes. The `umi` command is public; these modules are private."""
