"""How a dataset grows and changes."""
