"""A search from query text to a page of hits."""
