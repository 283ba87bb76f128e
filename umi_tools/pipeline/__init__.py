"""A recipe for each command: a flat list of stages. Start at process.py."""
