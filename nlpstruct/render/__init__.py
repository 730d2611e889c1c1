"""Views for people: the terminal, HTML and graphs."""
