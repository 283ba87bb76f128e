"""What is in a session's streams folder: tables, sounds, image sequences and trackers."""
