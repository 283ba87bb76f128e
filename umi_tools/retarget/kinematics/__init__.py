"""From joints to poses and back, and how fast the joints then move."""
