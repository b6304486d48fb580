"""The estimation methods, one to a file."""
