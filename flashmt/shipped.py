"""Paths of the bundled starter decks and population model."""

from pathlib import Path

_PACKAGE_DIRECTORY = Path(__file__).parent
# The resources are inside the package in a wheel, and beside it in a checkout.
_RESOURCE_DIRECTORY = (
    _PACKAGE_DIRECTORY if (_PACKAGE_DIRECTORY / "models").is_dir() else _PACKAGE_DIRECTORY.parent
)

DECKS = _RESOURCE_DIRECTORY / "decks"
MODELS = _RESOURCE_DIRECTORY / "models"
