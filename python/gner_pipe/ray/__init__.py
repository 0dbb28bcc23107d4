"""Extraction on a Ray cluster. `python -m gner_pipe.ray` is a job from Parquet to Parquet."""

from ._actor import ExtractActor

__all__ = ["ExtractActor"]
