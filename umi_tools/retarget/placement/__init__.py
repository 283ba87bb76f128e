"""Where a robot stands, or how it drives."""
