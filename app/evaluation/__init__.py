"""Measures relevance on judged queries, and chooses the relevance gate."""
