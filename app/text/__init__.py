"""Text analysis for links and queries. Pure functions, no database."""
