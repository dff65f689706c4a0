"""Stored vectors: the backlog that makes them and the plans that search them."""
