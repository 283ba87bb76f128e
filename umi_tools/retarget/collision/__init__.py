"""How deep a robot is in itself or its surroundings."""
