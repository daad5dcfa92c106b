"""The one exception that the package raises."""


class BoardError(Exception):
    """The board could not be built or booted, or it stopped answering."""
