"""What a run keeps in its output folder, beside its datasets."""
