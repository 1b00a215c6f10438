"""Install kelma into a new virtual environment that reuses this environment's dependencies."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

ROOT = Path(__file__).parents[2]
PACKAGED_PATHS = ("api", "db", "kelma", "migrations", "workers", "LICENSE", "README.md", "pyproject.toml", ".gitignore")


def build_distribution(target, source_directory, output_directory):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", target, "-d", output_directory],
        cwd=source_directory,
        check=True,
    )
    return next(output_directory.iterdir())


def create_git_repository(directory):
    """Commit the working tree's packaged files to a new repository in `directory`, and return its pip URL."""
    directory.mkdir()
    for source in (ROOT / name for name in PACKAGED_PATHS):
        if source.is_dir():
            shutil.copytree(
                source, directory / source.name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__")
            )
        else:
            shutil.copy(source, directory)
    git = ["git", "-c", "user.name=tests", "-c", "user.email=tests@localhost"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Everything"]):
        subprocess.run(
            [*git, *arguments], cwd=directory, env=os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}, check=True
        )
    return f"git+{directory.as_uri()}"


def install_in_venv(requirement, directory):
    """Install `requirement` in a new environment in `directory`, and return its bin directory.

    Python reads no .pth file in the reused site-packages, so the checkout is not importable.
    """
    venv.create(directory, symlinks=True)
    (site_packages,) = directory.glob("lib/python*/site-packages")
    (site_packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    python = directory / "bin" / "python"
    offline_options = ["--no-index", "--no-deps", "--no-build-isolation", "--no-compile"]
    subprocess.run(
        [python, "-m", "pip", "install", "-q", "--ignore-installed", *offline_options, requirement],
        cwd=directory,
        check=True,
    )
    module_path = subprocess.check_output(
        [python, "-c", "import kelma.db; print(kelma.db.__file__)"], cwd=directory, text=True
    )
    assert module_path.startswith(str(site_packages))
    return python.parent
