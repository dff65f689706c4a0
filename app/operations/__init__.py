"""Keeping the service healthy: logs, metrics, admission, recovery and the doctor."""
