"""Analyses across the stores of several studies."""
