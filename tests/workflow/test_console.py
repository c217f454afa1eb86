import re

import pytest

from tests.workflows import UTM, call, swarmseg_command, textured, write_image

RUN = ["run", "images", "--out", "out", "metrics=psnr", "clusters=40", "method=kmeans"]


def test_one_image_takes_few_lines_which_say_what_was_assumed_and_found(project):
    write_image(project.dataset / "a.tif", textured(100), nodata=0, **UTM)
    printed = call(swarmseg_command(*RUN, "figure=false"), project.folder)
    assert len(printed.splitlines()) <= 25
    assert "`preset=landcover`" in printed
    assert "Report: out/report.html" in printed
    classes = project.table("maps/a.tif/kmeans_k40_seed0/classes.csv")
    largest = max(int(row["pixels"]) for row in classes)
    assert float(re.search(r"% +([\d.]+) ha", printed)[1]) == pytest.approx(largest / 100)

    (project.dataset / "b.tif").touch()
    printed = call(
        swarmseg_command(*RUN, "--target", "maps"),
        project.folder,
        1,
    )
    assert "Skipped b.tif" in printed
    assert "1 map: out/maps/a.tif/kmeans_k40_seed0" in printed
    assert "rule" not in printed
