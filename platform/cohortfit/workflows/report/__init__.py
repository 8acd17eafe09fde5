"""Stores as one HTML page."""
