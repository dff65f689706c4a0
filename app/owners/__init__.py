"""Owners, their names, and the keys and tokens that act for them."""
