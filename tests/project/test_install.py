import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
FOLDERS = ["schemas", "models", "streams", "web", "cli"]


def test_a_built_wheel_holds_every_file_and_runs_the_demo_outside_the_checkout(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for folder in FOLDERS:
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    shipped = {f"aislewise/{p.relative_to(source)}" for p in source.rglob("*") if p.is_file()}
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path]
    subprocess.run([*build, source], check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == shipped
        wheel.extractall(site)

    # -S leaves out the editable install's hook, so only the wheel can supply the package.
    demo = subprocess.run(
        [sys.executable, "-S", "-m", "aislewise.cli.main", "demo"],
        cwd=site,
        env={"PYTHONPATH": sysconfig.get_path("purelib"), "HOME": str(Path.home())},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert demo.returncode == 0, demo.stderr
    assert "White V-Neck Tee" in demo.stdout
