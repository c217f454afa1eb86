"""Everything that sums up the maps, written from their records."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from swarmseg.core.files import write_csv
from swarmseg.core.layout import METRICS, REPORT, TRACES, VOLUMES
from swarmseg.core.ownership import discard, discard_others
from swarmseg.core.run import short_name
from swarmseg.core.scores import SCORES
from swarmseg.metrics.records import MapRecord, Skipped
from swarmseg.report.grouping import group_by, is_study

LEADING_COLUMNS = (
    "image", "method", "clusters", "seed", "bands", "valid_pixels", "objective_before", "objective",
    "evaluations", "seconds", "psnr", "ssim", "fsim", "labels", "model",
)  # fmt: skip
METRICS_COLUMNS = (
    *LEADING_COLUMNS,
    *(score for score in SCORES if score not in LEADING_COLUMNS),
    "clusters_asked",
    "run",
    "estimated",
    "variant",
    "accuracy_interval",
)
VOLUME_COLUMNS = ("image", "run", "class", "name", "volume_ml", "pixels", "share")
TRACE_COLUMNS = ("image", "method", "clusters_asked", "seed", "evaluations", "objective", "variant")


def write_report(
    results: Path,
    records: Sequence[MapRecord],
    skipped: Sequence[Skipped],
    settings: Mapping[str, Any],
) -> list[Path]:
    """Write the page, the tables and, with several runs, the study. Returns the files written."""
    # Evaluation imports this package for its pictures, and has no use for Jinja.
    from swarmseg.report.page import write_page

    records = _described(records, settings)
    page, metrics, traces = results / REPORT, results / METRICS, results / TRACES
    write_metrics(metrics, records)
    write_traces(traces, records)
    charts, printed, study_files = {}, {}, []
    if is_study(records):
        # SciPy and matplotlib take longer to import than a single run's report takes to write.
        from swarmseg.report.study.contests import find_contests
        from swarmseg.report.study.figures import contest_figures
        from swarmseg.report.study.files import write_study
        from swarmseg.report.study.printed import printed_tables

        charts = contest_figures(find_contests(records, results))
        by_k = group_by(charts, lambda contest: contest.clusters)
        printed = {clusters: printed_tables(contests) for clusters, contests in by_k.items()}
        tables = [table for own in printed.values() for table in own]
        study_files = write_study(results / "study", charts, tables)
    discard_others(results / "study", study_files)
    write_page(page, records, skipped, settings, charts, printed)
    return [page, metrics, traces, *write_volumes(results / VOLUMES, records), *study_files]


def _described(records: Sequence[MapRecord], settings: Mapping[str, Any]) -> list[MapRecord]:
    """Add to each record what only the whole run knows."""
    names = map(short_name, settings.get("method", ()))
    titles = dict(zip(names, settings.get("method_titles", ()), strict=False))
    shared = settings.get("model") == "shared" and len({each["image"] for each in records}) > 1
    return [
        {**each, "method_title": titles.get(each["method"], each["method"]), "shares_fit": shared}
        for each in records
    ]


def write_metrics(path: Path, records: Sequence[MapRecord]) -> None:
    rows = (
        {
            **record,
            **record["scores"],
            "accuracy_interval": record["truth"] and record["truth"]["overall_interval"],
            "bands": len(record["band_names"]),
            "estimated": " ".join(record["estimated"]),
        }
        for record in records
    )
    write_csv(path, METRICS_COLUMNS, rows)


def write_volumes(path: Path, records: Sequence[MapRecord]) -> list[Path]:
    """Write each volume's amount of each class, if any image is a volume. Return the files."""
    rows = [
        {**row, "image": record["image"], "run": record["run"], "class": row["number"]}
        for record in records
        for row in record["classes"]
        if "volume_ml" in row
    ]
    write_csv(path, VOLUME_COLUMNS, rows) if rows else discard(path)
    return [path] if rows else []


def write_traces(path: Path, records: Sequence[MapRecord]) -> None:
    rows = (
        {**record, "evaluations": round(count), "objective": cost}
        for record in records
        for count, cost in record["trace"]
    )
    write_csv(path, TRACE_COLUMNS, rows)
