"""A module for each quality check. Its `check(demonstration)` gives findings, whose code is the module's name."""

from umi_tools.core.registry import Registry

CHECKS = Registry("checks", __name__, "check", first=("pause", "jerk_spike", "retry"))
