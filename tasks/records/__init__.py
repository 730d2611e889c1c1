"""Records on saved web pages, such as the products of a listing."""

from .task import Records

__all__ = ["Records"]
