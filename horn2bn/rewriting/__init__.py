"""Program -> Program with the same answers."""
