"""The models: loading, converting and running them. No database."""
