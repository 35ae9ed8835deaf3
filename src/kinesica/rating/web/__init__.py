"""The server and the page on which people vote."""
