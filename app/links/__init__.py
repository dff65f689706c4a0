"""Links: what they are, and how they are written and read."""
