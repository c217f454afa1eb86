"""Errors that are the user's to fix. They are shown as one message, without a traceback."""


class SwarmsegError(ValueError):
    """Says what was found and, where there is one, which setting to change."""


class SettingsError(SwarmsegError):
    """A setting is unknown or has a bad value."""


class InputError(SwarmsegError):
    """An image, a reference map, a model or a legend cannot be used."""


class EmptyImageError(InputError):
    """An image has no valid pixel. A workflow lists it and still succeeds."""


class NotApplicableError(InputError):
    """A method cannot work on this image. `method=all` leaves such a method out."""


class RunError(SwarmsegError):
    """The run as a whole cannot go on: its results folder, disk or scheduler is unusable."""


class DamagedCacheError(SwarmsegError):
    """Cached pixels cannot be read back. The next run decodes the image again."""

    def __str__(self) -> str:
        return "Its cached pixels were damaged. Run the same command again to rebuild them."
