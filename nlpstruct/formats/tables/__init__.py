"""Tables with a row for each frame or record."""
