"""The stages for bare hands. Start at session.py."""
