"""How the maps were made: the settings as they were used, and a paragraph for a paper."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePath
from typing import Any

from swarmseg import __version__
from swarmseg.core.run import FITTED_MODELS
from swarmseg.core.transitions import is_transition
from swarmseg.metrics.records import MapRecord
from swarmseg.report.formats import counted, listed, percent, setting
from swarmseg.report.grouping import group_by, method_title

# What each setting did, in the order in which they act. One that is off is not mentioned.
_READING = {
    "area": "cut to {area}",
    "mosaic": "joined into a mosaic",
    "resolution": "resampled to {resolution} m",
    "grey": "converted to grey",
    "bias_field": "corrected for uneven illumination",
    "noise": "given {noise} noise at a level of {noise_level}",
    "denoise": "filtered ({denoise}, in windows of {denoise_size} pixels)",
    "colour_space": "converted to CIELAB",
    "indices": "extended by the indices {indices}",
    "change": "compared between the two dates",
    "embedding": "described by the learned features of {embedding}",
    "neighbourhood": "extended by the local {neighbourhood_filter} (weight {neighbourhood})",
    "compress": "compressed logarithmically",
    "scale": "standardised",
    "components": "reduced to at most {components} principal components (whitening {whitening})",
    "smoothing": "smoothed within edges (strength {smoothing})",
}
_CLEANING = {
    "majority": "a majority filter of {majority} pixels",
    "merge": "merging similar regions (scale {merge} pixels)",
    "sieve": "removing regions of under {sieve} pixels",
}
_REFINEMENTS = {
    "kmeans": "K-means",
    "fcm": "fuzzy C-means (m = {fuzziness})",
    "mixture": "a mixture of Student's t distributions",
}
_ONLY_FOR_CLUSTERS = {
    *("clusters", "method", "method_titles", "seeds", "objective", "tsallis_q", "refinement"),
    *("budget", "fitness", "fuzziness", "init"),
}
_OFF: tuple[Any, ...] = (None, 0, [], "none", "stored")
_CLOUDS = re.compile(r"masked as cloud(?:, haze)? or shadow, by (.+?)\. ")


def settings_as_used(records: Sequence[MapRecord], given: Mapping[str, Any]) -> dict[str, str]:
    """Return each setting as text. One that differed between maps lists all of its values."""
    own = [
        {
            f"parameters of {method_title(record)}" if key == "parameters" else key: value
            for key, value in record.get("settings", {}).items()
            if key != "parameters" or value
        }
        for record in records
    ]
    used = {key: setting(value) for key, value in given.items() if key != "parameters"}
    for key in dict.fromkeys(key for each in own for key in each):
        used[key] = " or ".join(dict.fromkeys(setting(each[key]) for each in own if key in each))
    unused = _ONLY_FOR_CLUSTERS if given.get("points") else set()
    return {key: text for key, text in used.items() if key not in unused}


def method_paragraphs(records: Sequence[MapRecord], given: Mapping[str, Any]) -> list[str]:
    """Return a paragraph for each preset, as scenes and pictures are mapped differently."""
    paragraphs = []
    for maps in group_by(records, lambda record: record.get("preset")).values():
        names = {"area": PurePath(given["area"]).name} if given.get("area") else {}
        used = settings_as_used(maps, given) | names
        values = [{**given, **record.get("settings", {})} for record in maps]
        active = {key for each in values for key, value in each.items() if value not in _OFF}
        reading, cleaning = (
            listed([phrase.format_map(used) for key, phrase in phrases.items() if key in active])
            for phrases in (_READING, _CLEANING)
        )
        sentences = [
            *_data(maps),
            reading and f"The data were {reading}.",
            _fitting(maps, used, given),
            cleaning and f"The maps were cleaned by {cleaning}.",
            _assessment(maps),
        ]
        paragraphs.append(" ".join(filter(None, sentences)))
    return paragraphs


def _data(maps: Sequence[MapRecord]) -> list[str]:
    images = list({record["image"]: record for record in maps}.values())
    first, bands = images[0], _span(len(image["band_names"]) for image in images)
    facts = [f"{bands} band{'s' * (bands != '1')}", first["crs"]]
    if len(images) == 1:
        depth = first.get("n_slices") or 1
        sides = [first["width"], first["height"] // depth, *[depth] * (depth > 1)]
        facts.insert(0, " \N{MULTIPLICATION SIGN} ".join(map(str, sides)) + " pixels")
    elif len({image["crs"] for image in images}) > 1:
        facts.pop()
    what = first["image"] if len(images) == 1 else counted(len(images), "image")
    sentences = [
        f"We mapped {what} ({', '.join(filter(None, facts))}) with swarmseg {__version__}."
    ]
    notes = " ".join(note for image in images for note in image["notes"])
    if layers := dict.fromkeys(_CLOUDS.findall(notes)):
        sentences.append(f"Clouds and their shadows were masked by {listed(list(layers))}.")
    n_pixels = sum(image["height"] * image["width"] for image in images)
    if hidden := 1 - sum(image["valid_pixels"] for image in images) / n_pixels:
        return [*sentences, f"Of the pixels, {percent(hidden)} were masked or had no data."]
    return [*sentences, "No pixel was masked."]


def _fitting(maps: Sequence[MapRecord], used: dict[str, str], given: Mapping[str, Any]) -> str:
    if given.get("model", "auto") not in FITTED_MODELS:
        adjusted = ", adjusted to each image" * bool(given.get("adapt"))
        return f"Pixels were classified by a saved model{adjusted}."
    if files := [PurePath(path).name for path in given.get("points") or []]:
        names = (each["name"] for one in maps if "after" in one for each in one["classes"])
        gate = " Covers could differ only where reweighted MAD (Nielsen, 2007) showed a change."
        gate *= any(map(is_transition, names))
        context = ", field, texture and surroundings" * (used.get("smoothing") != "0")
        return (
            f"Pixels were classified by kernel ridge regression on their values{context}, "
            f"trained on the labels in {listed(files)}.{gate}"
        )
    if "refinement" not in used:  # nothing was clustered
        return ""
    asked = dict.fromkeys(str(record["clusters_asked"]) for record in maps)
    counts = " or ".join(asked).replace("auto", "an automatically chosen number of")
    methods = listed(list(dict.fromkeys(map(method_title, maps))))
    seeds = _span(record["seed"] for record in maps)
    facts = [f"seed{'s' * (' ' in seeds)} {seeds}"]
    facts += [f"objective {used['objective'].rpartition('/')[2]}"] * (used["objective"] != "kmeans")
    facts += [f"a budget of {used['budget']} evaluations"] * bool(given.get("budget"))
    parameters = given.get("parameters", {}) | given.get("variants", {})
    facts += [f"{key} {setting(value)}" for key, value in parameters.items() if key not in used]
    facts += ["one model for all images"] * (given.get("model") == "shared")
    refined = [_REFINEMENTS[key] for key in used["refinement"].split(" or ") if key != "none"]
    then = f", and refined by {' or '.join(refined).format_map(used)}" if refined else ""
    if given.get("change"):
        return (
            "Changed pixels were found by iteratively reweighted MAD (Nielsen, 2007), and "
            f"clustered into kinds by {methods} ({'; '.join(facts)}){then}."
        )
    return f"Pixels were clustered into {counts} classes by {methods} ({'; '.join(facts)}){then}."


def _assessment(maps: Sequence[MapRecord]) -> str:
    truths = {record["image"]: truth for record in maps if (truth := record["truth"])}
    if len(truths) == 1 == len({record["image"] for record in maps}):
        return next(iter(truths.values())).get("assessment", "")
    if truths:
        kinds = listed(sorted({truth.get("kind", "raster") for truth in truths.values()}))
        images = counted(len(truths), "image")
        return f"Accuracy was assessed for each of {images} against reference labels ({kinds})."
    if scored := {each["image"] for each in maps if each["scores"].get("pri") is not None}:
        return f"Regions were compared with those of annotators on {counted(len(scored), 'image')}."
    return "Accuracy was not assessed against reference labels."


def _span(numbers: Iterable[int]) -> str:
    low, *others = sorted(set(numbers))
    return f"{low} to {others[-1]}" if others else str(low)
