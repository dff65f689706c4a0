"""The systems that Snip is compared with."""
