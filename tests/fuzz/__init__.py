"""Fuzz targets, their first inputs, and what they have found."""
