"""Settings that clean a map after its pixels are labelled."""



from swarmseg.settings.features import WindowSide
from swarmseg.settings.fields import Group


class Spatial(Group):
    majority: WindowSide = 0
    """Give each pixel the commonest class in a window of this side: odd, up to 15. 0 is off."""
