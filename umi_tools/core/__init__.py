"""Values and geometry that every stage shares."""
