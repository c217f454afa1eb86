"""How the classes of a change map are named."""

UNCHANGED = "unchanged"
_TO = " to "


def transition_name(before: str, after: str) -> str:
    return before if before.casefold() == after.casefold() else f"{before}{_TO}{after}"


def is_transition(name: str) -> bool:
    return _TO in name


def covers_of(name: str) -> tuple[str, str]:
    """Return the cover before and after. A plain cover is the same on both dates."""
    before, _, after = name.partition(_TO)
    return before, after or before
