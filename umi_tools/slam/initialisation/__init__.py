"""First guesses at a clip's motion, its scale and which way is up."""
