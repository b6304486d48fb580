"""The terminal tables, the figures and the HTML page, made from a result alone."""
