import ast
import re
import shutil
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions

from tests.support.installation import ROOT, build_distribution

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
LINKED_DIRECTORIES = ("api", "db", "migrations", "workers")


def get_distribution_name(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def find_source_files():
    """Return the path of each source file, keyed by its name in the wheel."""
    files = {path.relative_to(ROOT): path for path in (ROOT / "kelma").rglob("*")}
    files |= {
        "kelma" / path.relative_to(ROOT): path
        for directory in LINKED_DIRECTORIES
        for path in (ROOT / directory).rglob("*")
    }
    return {
        str(name): path
        for name, path in files.items()
        if path.is_file() and "__pycache__" not in name.parts and not name.name.startswith(".")
    }


def test_wheel_from_checkout_or_sdist_contains_all_source_files(tmp_path):
    shutil.unpack_archive(build_distribution("sdist", ROOT, tmp_path / "sdist"), tmp_path / "unpacked")
    for source in (ROOT, next((tmp_path / "unpacked").iterdir())):
        with zipfile.ZipFile(build_distribution("wheel", source, tmp_path / source.name)) as wheel:
            assert {name for name in wheel.namelist() if ".dist-info/" not in name} == set(find_source_files())


def test_every_dependency_is_pinned():
    pins = [line for line in (ROOT / "constraints.txt").read_text().splitlines() if not line.startswith("#")]
    assert all(re.fullmatch(r"[\w.-]+==[\w.]+( ;.*)?", pin) for pin in pins)
    requirements = PROJECT["dependencies"] + PROJECT["optional-dependencies"]["test"]
    assert set(map(get_distribution_name, requirements)) <= set(map(get_distribution_name, pins))


def test_every_imported_package_is_declared():
    imported = set()
    for path in (path for path in find_source_files().values() if path.suffix == ".py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    requirements = PROJECT["dependencies"] + PROJECT["optional-dependencies"]["spacy"]
    declared, providers = set(map(get_distribution_name, requirements)), packages_distributions()
    third_party = imported - sys.stdlib_module_names - {"kelma"}
    assert {
        module for module in third_party if not declared & set(map(get_distribution_name, providers.get(module, [])))
    } == set()
