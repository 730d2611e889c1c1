"""The HTTP server of `nlpstruct serve`."""
