"""Problem -> result, one module for each task."""
