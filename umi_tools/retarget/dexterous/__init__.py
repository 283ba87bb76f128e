"""Dexterous hands in place of grippers."""
