"""Hides the person in images, or draws their hands."""
