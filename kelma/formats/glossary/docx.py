"""Write a glossary as a WordprocessingML document (ECMA-376 Part 1)."""

import functools
import io
import zipfile

import fontpkg_ibm_plex_sans_arabic as font
from jinja2 import Environment, PackageLoader

from kelma.formats.glossary.bidi_runs import split_into_runs
from kelma.formats.glossary.document import Glossary

DOCX_MEDIA_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
TEMPLATES_BY_PART = {
    "[Content_Types].xml": "content_types.xml",
    "_rels/.rels": "package_relationships.xml",
    "docProps/core.xml": "core.xml",
    "word/document.xml": "document.xml",
    "word/_rels/document.xml.rels": "document_relationships.xml",
    "word/styles.xml": "styles.xml",
    "word/settings.xml": "settings.xml",
    "word/footer.xml": "footer.xml",
    "word/fontTable.xml": "font_table.xml",
    "word/_rels/fontTable.xml.rels": "font_relationships.xml",
}
FONT_STYLES = ("Regular", "Bold")


def write_docx(glossary: Glossary) -> bytes:
    """Return `glossary` as a .docx file with its font embedded."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as package:
        for part_name, template_name in TEMPLATES_BY_PART.items():
            template = _get_environment().get_template(template_name)
            with package.open(part_name, "w") as part:
                part.writelines(map(str.encode, template.generate(glossary=glossary, font_styles=FONT_STYLES)))
        for style in FONT_STYLES:
            font_path = font.ROOT / "files" / f"IBMPlexSansArabic-{style}.ttf"
            package.writestr(f"word/fonts/{style}.odttf", font_path.read_bytes())
    return buffer.getvalue()


@functools.cache
def _get_environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__, "docx_parts"), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.globals.update(split_into_runs=split_into_runs)
    return environment
