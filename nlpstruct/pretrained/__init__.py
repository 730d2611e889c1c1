"""The bundled models and their model cards."""

DEFAULT_MODEL = "en-standard"
"""The model that annotates, unless the user names another."""
DEFAULT_BASE = "en-fast"
"""The model that training copies tasks from. It is linear, so a new model needs no encoder for them."""
