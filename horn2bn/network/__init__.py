"""The ground form, Network, with its edits and graph algorithms."""
