"""Arrays and tables from users' files, and writes that never leave half a result."""
