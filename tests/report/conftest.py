import pytest

from swarmseg.report import write_report
from tests.report.records import write_pictures


@pytest.fixture
def report(tmp_path):
    """Write a report into `tmp_path`, and give its page."""
    write_pictures(tmp_path)

    def write(records, skipped=(), **settings):
        written = write_report(tmp_path, records, skipped, settings)
        assert all(path.is_file() for path in written)
        return (tmp_path / "report.html").read_text("utf-8")

    return write
