"""Import in-memory files into the database."""

from kelma.formats.posts import ReadOptions
from kelma.services.posts.imports import import_files
from tests.support.post_files import make_memory_file


def import_content(name, content, baseline=False, **options):
    """Import `content` as the file `name`, read with `options`, and return the import's record."""
    return import_files(name, [make_memory_file(name, content)], ReadOptions(**options), baseline)
