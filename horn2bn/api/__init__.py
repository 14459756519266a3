"""The library's public classes. Each method builds one request, and calls one task."""
