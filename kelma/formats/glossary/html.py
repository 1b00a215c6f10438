"""Write a glossary as one self-contained HTML file."""

from kelma.formats.glossary.document import Glossary
from kelma.rendering.documents import render_document


def write_html(glossary: Glossary) -> bytes:
    """Return `glossary` as an HTML document."""
    return render_document("glossary.html", glossary.language, glossary=glossary).encode()
