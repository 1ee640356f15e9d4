"""How people and programs spell numbers, levels, gaps and names."""
