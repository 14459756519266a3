"""Text -> Program."""
