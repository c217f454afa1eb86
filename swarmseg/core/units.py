"""Units for people to read. Tables always hold the unit that their heading names."""


def volume_unit(total_ml: float) -> tuple[str, float]:
    """The unit that suits an organ, a biopsy or a cell, and how many of it a millilitre has."""
    if total_ml >= 1:
        return "ml", 1
    return ("mm³", 1e3) if total_ml >= 1e-4 else ("µm³", 1e12)


def area_unit(total_m2: float) -> tuple[str, float]:
    """The unit that suits a scene, a garden or a slide, and how many of it a square metre has."""
    if 0 < total_m2 < 0.01:
        return ("mm²", 1e6) if total_m2 >= 1e-6 else ("µm²", 1e12)
    return ("ha", 1e-4) if total_m2 >= 50_000 else ("m²", 1)
