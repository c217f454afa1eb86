import sys
import time

from swarmseg.workflow.viewer.rerun import Rerun


def rerun(folder, lines, then):
    script = f"import sys, time; print(*{lines}, sep='\\n', flush=True); {then}"
    return Rerun([sys.executable, "-c", script], folder)


def progress_once(run, holds):
    deadline = time.monotonic() + 30
    while not holds(progress := run.progress()):
        assert time.monotonic() < deadline, progress
        time.sleep(0.01)
    return progress


def test_a_long_run_tells_how_far_it_is_and_can_be_stopped(tmp_path):
    lines = ["swarmseg: Mapping 2 images", "Writing labels.tif: 50%, 00:30 left"]
    run = rerun(tmp_path, lines, "time.sleep(60)")
    assert progress_once(run, lambda progress: progress["doing"] == lines[1])["share"] == 0.5
    run.stop()
    assert run.progress()["has_failed"]


def test_a_failed_run_gives_its_cause(tmp_path):
    skipped, locked = "Skipped a.tif: It is empty.", "Another swarmseg run is using out."
    for lines, cause in (
        (["swarmseg: Scoring", f"swarmseg: {skipped}"], skipped),
        ([locked], locked),
    ):
        ended = progress_once(rerun(tmp_path, lines, "sys.exit(1)"), lambda p: not p["is_running"])
        assert (ended["has_failed"], ended["messages"]) == (True, [cause])


def test_a_run_that_hangs_when_asked_to_stop_is_killed(tmp_path):
    deaf = "import signal; signal.signal(signal.SIGTERM, signal.SIG_IGN)"
    run = rerun(tmp_path, [], f"{deaf}; print('Writing the report', flush=True); time.sleep(30)")
    progress_once(run, lambda progress: progress["share"] > 0)
    run.stop()
    assert run.progress()["has_failed"]
