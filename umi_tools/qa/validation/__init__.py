"""Everything that can be told of a dataset from the dataset alone. Start at dataset.py."""
