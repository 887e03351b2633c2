"""Addresses, local files and the model hub."""
