"""Large owners' own vector indexes."""
