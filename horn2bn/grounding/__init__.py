"""Program -> Network."""
