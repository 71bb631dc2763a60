"""Operator definitions, with a folder for each family."""
