"""Judges clips and demonstrations."""
