"""Repair gaps in, denoise and super-resolve gridded flow data."""

__version__ = "0.1.0"
