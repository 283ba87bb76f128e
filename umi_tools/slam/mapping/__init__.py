"""Maps: building them, and finding clips in them."""
