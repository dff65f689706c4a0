"""Writing links out, in forms that load back exactly."""
