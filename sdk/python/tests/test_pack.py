import itertools
import re
import runpy
import zipfile
from pathlib import Path

import pytest
from packaging import tags, utils

ROOT = Path(__file__).parents[3]
PACK = runpy.run_path(str(ROOT / "sdk/pack"))
RELEASED = [re.search(rf"{key}: \[(.*)\]", (ROOT / ".goreleaser.yaml").read_text())[1] for key in ("goos", "goarch")]
MACHINES = {
    ("linux", "amd64"): [["manylinux_2_17_x86_64"], ["musllinux_1_1_x86_64"]],
    ("linux", "arm64"): [["manylinux_2_17_aarch64"], ["musllinux_1_1_aarch64"]],
    ("darwin", "amd64"): [list(tags.mac_platforms((14, 0), "x86_64"))],
    ("darwin", "arm64"): [list(tags.mac_platforms((12, 0), "arm64"))],
    ("windows", "amd64"): [["win_amd64"]],
    ("windows", "arm64"): [["win_arm64"]],
}


@pytest.mark.parametrize("target", list(itertools.product(*(words.split(", ") for words in RELEASED))))
def test_a_wheel_fits_its_own_platform_alone(tmp_path, target):
    (tmp_path / "built").write_bytes(b"a binary")
    _, wheel = PACK["python_packages"](tmp_path, [PACK["Binary"](tmp_path / "built", *target)])
    offered = utils.parse_wheel_filename(wheel.name)[3]
    for platform, machines in MACHINES.items():
        for machine in machines:
            assert offered.isdisjoint(tags.compatible_tags(platforms=machine)) == (platform != target)
    with zipfile.ZipFile(wheel) as archive:
        program = archive.infolist()[0]
    assert program.filename.endswith("/scripts/errand.exe" if target[0] == "windows" else "/scripts/errand")
    assert program.external_attr >> 16 == 0o100755
    assert target[0] in PACK["NPM_OS"] and target[1] in PACK["NPM_CPU"]
