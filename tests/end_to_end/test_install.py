"""What is installed: the program with its graphs, man page, completion and unit, and the client's wheel."""

import gzip
import os
import re
import shutil
import subprocess
import sys
import zipfile

import pytest

from media import ROOT
from publishing import FRAMES

COMPLETE_IN_BASH = """
source "$1"
COMP_LINE=$2 COMP_POINT=${#2}
"$(complete -p skysift | sed 's/.*-F \\([^ ]*\\).*/\\1/')" skysift
echo "${COMPREPLY[@]}"
"""


def output_of(*command, **options):
    result = subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_the_installed_program_runs_its_installed_graph(prefix, clip, tmp_path):
    graphs = prefix / "share/skysift/graphs"
    assert sorted(os.listdir(graphs)) == sorted(os.listdir(ROOT / "config/graphs"))
    output_of(prefix / "bin/skysift", "run", graphs / "features.yaml", clip, "--out", tmp_path)
    headers = output_of(prefix / "bin/skysift", "dump", tmp_path / "clip.mp4.msgpack")
    assert len(headers.splitlines()) == FRAMES + 1


def test_the_man_page_has_every_command_and_option_of_the_help(prefix, program):
    page = gzip.decompress((prefix / "share/man/man1/skysift.1.gz").read_bytes()).decode()
    page = page.replace("\\&", "").replace("\\-", "-")
    commands = re.findall(
        r"^  (\w+)", program.command("--help").stdout.split("ommands:")[-1].split("\n\n")[0], re.MULTILINE
    )
    assert {"run", "health"} <= set(commands)
    for command in commands:
        section = re.search(rf"^\.SS skysift {command}\b.*?^\.S", page, re.MULTILINE | re.DOTALL)[0]
        options = re.findall(r"^ +(--[\w-]+)", program.command(command, "--help").stdout, re.MULTILINE)
        assert options or command != "run"
        assert [option for option in options if f"\\fB{option}\\fR" not in section] == []


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("skysift ru", "run"),
        ("skysift --log-format json ch", "check"),
        ("skysift run fe", "features"),
        ("skysift run --set a.b=c:d --watch fe", "features"),
        ("skysift run --pair left right fe", "features"),
        ("skysift run features --back", "--backend"),
        ("skysift run features --backend ", "auto cpu cuda"),
        ("skysift run features --log-format j", "json"),
        ("skysift stages sif", "sift"),
        ("skysift run features fe", ""),  # The shell then offers files.
        ("skysift run --out fe", ""),
        ("skysift info --nonsense ", ""),
    ],
)
def test_bash_completes(prefix, line, offers):
    script = prefix / "share/bash-completion/completions/skysift"
    env = os.environ | {"PATH": f"{prefix}/bin:{os.environ['PATH']}"}
    assert output_of("bash", "-c", COMPLETE_IN_BASH, "bash", script, line, env=env).strip() == offers


def test_systemd_accepts_the_unit_and_finds_it_hardened(prefix, tmp_path):
    analyze = shutil.which("systemd-analyze") or pytest.skip("there is no systemd-analyze")
    unit = tmp_path / "skysift.service"
    text = (prefix / "lib/systemd/system" / unit.name).read_text()
    unit.write_text(re.sub(r"(?m)^(Exec\w+=[-+]*)skysift", rf"\1{prefix}/bin/skysift", text))
    output_of(analyze, "verify", "--man=no", "--recursive-errors=no", unit)
    output_of(analyze, "security", "--offline=true", "--threshold=25", unit)


def test_the_wheel_holds_the_whole_client_at_the_programs_version(program, tmp_path):
    source = shutil.copytree(
        ROOT / "python", tmp_path / "python", ignore=shutil.ignore_patterns("build", "*.egg-info")
    )
    pip = [sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", "--no-index"]
    output_of(*pip, "--wheel-dir", tmp_path, source)
    version = program.command("--version").stdout.strip()
    with zipfile.ZipFile(tmp_path / f"skysift-{version}-py3-none-any.whl") as wheel:
        names = set(wheel.namelist())
    modules = {f"skysift/{file.name}" for file in (source / "src/skysift").iterdir() if file.is_file()}
    assert names >= modules | {f"skysift-{version}.dist-info/licenses/LICENSE"}


@pytest.mark.parametrize(
    ("setting", "advice"),
    [("container=podman", "--gpus all"), ("KUBERNETES_SERVICE_HOST=cluster.example", "nvidia.com/gpu: 1")],
)
def test_a_container_without_a_driver_is_told_what_to_add(program, gpu_report, setting, advice):
    if "no NVIDIA driver" not in gpu_report or os.path.exists("/dev/nvidiactl"):
        pytest.skip("this needs a build with CUDA, on a host without a GPU")
    assert advice in program.command("info", under=["env", "-u", "KUBERNETES_SERVICE_HOST", setting]).stdout
