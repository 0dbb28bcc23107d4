"""Extraction on a Ray cluster. `python -m gner_pipe.ray` runs a job that can be resumed."""

from ._actor import ExtractActor

__all__ = ["ExtractActor"]
