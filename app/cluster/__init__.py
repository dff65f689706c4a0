"""Spreading the database over a Citus cluster, with Citus's own functions."""
