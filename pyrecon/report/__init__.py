"""Plots of a result's errors and uncertainty, and the web page that gathers them."""
