"""Stores: one netCDF4 file a result, written whole or not at all, and checked when read."""
