"""Loading links from files: recognise, read, validate, merge, store."""
