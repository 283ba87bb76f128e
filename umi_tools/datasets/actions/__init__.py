"""States and actions as columns of numbers, in any convention."""
