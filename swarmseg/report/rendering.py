"""The templates, styles and scripts that the report and the viewer are made of."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from swarmseg.report import formats

_HERE = Path(__file__).parent
_SHARED = ("base.css", "elements.js", "colours.js", "camera.js", "gestures.js", "panes.js")


def environment() -> Environment:
    made = Environment(
        loader=FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # folding constants costs more, in one rendering, than it saves
        auto_reload=False,
    )
    made.globals.update(bundle=_bundle)
    made.filters.update(
        number=formats.number,
        fixed=formats.fixed,
        score=formats.score,
        shown_score=formats.shown_score,
        link=formats.link,
        percent=formats.percent,
        amount=formats.amount,
        counted=formats.counted,
        setting=formats.setting,
        prose=formats.prose,
    )
    return made


def _bundle(page: str, suffix: str) -> Markup:
    """The shared styles or scripts, then those in the page's own folder."""
    static = _HERE / "static"
    files = [*(static / name for name in _SHARED), *sorted((static / page).iterdir())]
    return Markup("\n".join(file.read_text("utf-8") for file in files if file.suffix == suffix))
