"""The schema revisions that this version of kelma knows."""

from importlib import resources


def list_revisions() -> list[str]:
    """Return the revisions, oldest first. A migration's file name starts with its revision, a sequence number."""
    files = (resources.files("kelma.migrations") / "versions").iterdir()
    return sorted(file.name.partition("_")[0] for file in files if file.name[0].isdigit())
