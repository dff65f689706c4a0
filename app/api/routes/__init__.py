"""The routes. Each is thin, over the functions that the commands use too."""
