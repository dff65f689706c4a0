"""The Postgres server that Snip installs and runs by itself."""
