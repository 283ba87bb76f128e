"""Bare hands: finding them in images, giving them metres, and reading them as grippers."""
