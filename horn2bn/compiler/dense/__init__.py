"""Component to a tree of products of tables, by variable elimination."""
