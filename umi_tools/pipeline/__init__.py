"""The stages in order, the store of their results, and the executor. Start at process.py."""
