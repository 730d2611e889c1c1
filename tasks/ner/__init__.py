"""Names of people, organisations and places."""

from .task import Names

__all__ = ["Names"]
