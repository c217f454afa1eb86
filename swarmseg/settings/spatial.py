"""Settings that clean a map after its pixels are labelled."""

from swarmseg.settings.fields import Group


class Spatial(Group):
    pass
