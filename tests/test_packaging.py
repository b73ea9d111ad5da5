import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parent.parent
LOCK = ROOT / "requirements.lock"
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PACKAGES = list(PYPROJECT["tool"]["setuptools"]["package-dir"].values())


def test_every_dependency_is_locked_at_a_matching_version():
    locked = dict(re.findall(r"^(\S+)==(\S+)", LOCK.read_text(), re.MULTILINE))
    project = PYPROJECT["project"]
    for group in (project["dependencies"], *project["optional-dependencies"].values()):
        for requirement in map(Requirement, group):
            version = locked.get(canonicalize_name(requirement.name))
            assert version and version in requirement.specifier, f"run `make lock` for {requirement}"


def test_lock_files_contain_no_download_url():
    assert "://" not in LOCK.read_text()
    for lock in ROOT.glob("tests/*/package-lock.json"):
        assert '"resolved"' not in lock.read_text()


@pytest.mark.parametrize(("require_all", "summary"), [("", "2 skipped"), ("1", "1 failed, 1 error")])
def test_ci_fails_skipped_tests(tmp_path, require_all, summary):
    (tmp_path / "test_one.py").write_text("import pytest\ndef test(): pytest.skip('no browser')")
    (tmp_path / "test_all.py").write_text("import pytest\npytest.importorskip('not_installed')")
    process = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "tests.conftest", "--continue-on-collection-errors"],
        cwd=tmp_path,
        env=os.environ | {"TESTS_REQUIRE_ALL": require_all, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert summary in process.stdout.splitlines()[-1], process.stdout


def test_wheel_is_complete_and_runs_beside_packages_named_like_its_own(tmp_path):
    source, site, application = tmp_path / "source", tmp_path / "site", tmp_path / "application"
    for package in PACKAGES:
        shutil.copytree(ROOT / package, source / package, ignore=shutil.ignore_patterns("__pycache__", ".*"))
        (application / package).mkdir(parents=True)
        (application / package / "__init__.py").write_text("raise ImportError('application package')")
    expected = {f"paystate/{path.relative_to(source)}" for path in source.rglob("*") if path.is_file()}
    shutil.copy(ROOT / "pyproject.toml", source)

    build = "import sys, setuptools.build_meta as backend; backend.build_wheel(sys.argv[1])"
    subprocess.run([sys.executable, "-P", "-c", build, tmp_path], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
        wheel.extractall(site)

    script = "import paystate.server.app as app; print(app.__file__)"
    environment = os.environ | {"PYTHONPATH": str(site)}
    output = subprocess.check_output(
        [sys.executable, "-c", script], cwd=application, env=environment, text=True
    )
    assert Path(output.strip()).is_relative_to(site)


def test_docker_image_includes_every_package():
    assert {f"!{package}" for package in PACKAGES} <= set((ROOT / ".dockerignore").read_text().split())
