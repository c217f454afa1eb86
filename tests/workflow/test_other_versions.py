"""What commands say of a results folder whose cache another version wrote."""

import pytest

from swarmseg.cli.ask import ask
from swarmseg.core.errors import RunError
from swarmseg.core.files import write_json
from swarmseg.core.layout import Layout
from swarmseg.workflow.viewer.results import Results


@pytest.mark.parametrize("plan", [{"steps": {}}, {"version": "0.2.1"}])
@pytest.mark.parametrize("use", [lambda out: list(ask(out, 1)), lambda out: Results(out).work])
def test_the_user_is_told_to_run_again(tmp_path, plan, use):
    write_json(Layout(tmp_path).plan, plan)
    with pytest.raises(RunError, match="another version"):
        use(tmp_path)
