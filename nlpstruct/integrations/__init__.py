"""nlpstruct inside other libraries."""
