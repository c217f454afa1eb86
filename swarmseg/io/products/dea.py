"""Digital Earth Australia's surface reflectance from Landsat and Sentinel-2, through STAC."""

from swarmseg.io.products.description import Clues, Flags, Product, Scale, any_value


class DigitalEarthAustralia(Product):
    name, title = "dea", "Digital Earth Australia"
    named = r"ga_(ls\d[a-z]|s2[a-d]m)_(ard|nbart)_"
    fill = -999
    quality = {"OA_FMASK": Flags(fill=any_value(0), cloud=any_value(2, 3))}
    roles = {"NBART_NIR_1": "nir", "NBART_NIR_2": "nir08", "NBART_SWIR_3": "swir2"}

    def could_have(self, clues: Clues) -> bool:
        return any(layer.startswith("NBART_") for layer in clues.layers)

    def roles_of(self, clues: Clues) -> list[str]:
        """Its Sentinel-2 counts the shortwave bands from 2. Other names say their own roles."""
        roles = self.roles | ({"NBART_SWIR_2": "swir1"} if clues.has("NBART_SWIR_3") else {})
        return [roles.get(layer, "") for layer in clues.layers]

    def usual_scale(self, clues: Clues) -> Scale | None:
        return Scale(1e-4, 0, "as in all of its surface reflectance")


PRODUCTS = [DigitalEarthAustralia()]
