"""The snip command."""
