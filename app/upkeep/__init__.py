"""Work that follows a write: embedding the backlog, indexing, and switching the model."""
