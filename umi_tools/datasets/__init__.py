"""Finished datasets: opening any of them, choosing episodes, and writing any format. Start at opening.py."""
