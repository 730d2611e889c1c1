"""Labelled dependency trees."""

from .task import Parsing

__all__ = ["Parsing"]
