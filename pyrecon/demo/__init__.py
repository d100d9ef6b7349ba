"""A simulated flow to try pyrecon on."""
