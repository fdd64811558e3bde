"""The documented import path of `Goal`, which is also available as `flashmt.Goal`."""

from flashmt.scheduler.deck_config import Goal

__all__ = ["Goal"]
