"""What users can choose of SLAM."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Slam:
    descriptor: str  # For place recognition.
