"""MODIS, as a file for each band. Only its seven land bands have roles."""

from swarmseg.io.products.description import Clues, Product, Scale

_LAND = {"B1": "red", "B2": "nir", "B3": "blue", "B4": "green", "B6": "swir1", "B7": "swir2"}


class Modis(Product):
    name, title = "modis", "MODIS"
    named = r"(?<![A-Za-z])M[OYC]D(\d\d|OC)[A-Z\d]*[._]|(?i:sur_refl_b\d)"
    roles = {f"B{number}": "" for number in range(1, 37)} | _LAND
    fill = -28672

    def could_have(self, clues: Clues) -> bool:
        return bool(clues.numbered) and not clues.is_legacy

    def usual_scale(self, clues: Clues) -> Scale | None:
        is_surface = clues.says(r"M[OYC]D(09|43A4|OC)|sur_refl") and not clues.holds_reflectance()
        return Scale(1e-4, 0, "as in all MODIS surface reflectance") if is_surface else None

    def clips_to_fill(self, clues: Clues) -> bool:
        return False


PRODUCTS = [Modis()]
