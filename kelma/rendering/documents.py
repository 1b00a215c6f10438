"""Render a template as one self-contained HTML file, which has no script and loads nothing."""

import base64
import functools
import re
from importlib.resources import files

import fontpkg_ibm_plex_sans_arabic as font
from jinja2 import Environment, PackageLoader
from markupsafe import Markup

from kelma.rendering.environment import configure_environment
from kelma.rendering.i18n import use_language

HTML_MEDIA_TYPE = "text/html; charset=utf-8"
MAX_TITLE_LENGTH = 200
FONT_FILES = {400: "IBMPlexSansArabic-Regular.ttf", 600: "IBMPlexSansArabic-SemiBold.ttf"}
LIGHT_DARK_PATTERN = re.compile(r"light-dark\((#\w+), #\w+\)")
COMMENT_PATTERN = re.compile(r"/\*.*?\*/\n?", re.S)


def render_document(template_name: str, language: str, **context: object) -> str:
    """Render `template_name`, which extends document.html, with `context` in `language`."""
    with use_language(language):
        return _get_environment().get_template(template_name).render(context)


@functools.cache
def _get_environment() -> Environment:
    environment = Environment(loader=PackageLoader(__package__), autoescape=True)
    configure_environment(environment)
    environment.globals.update(read_stylesheet=_read_stylesheet, build_font_faces=_build_font_faces)
    return environment


def _read_stylesheet(name: str) -> Markup:
    """Return static/`name`.css with only its light colours, since older browsers lack `light-dark()`."""
    source = files(__package__).joinpath("static", f"{name}.css").read_text("utf-8")
    return Markup(LIGHT_DARK_PATTERN.sub(r"\1", COMMENT_PATTERN.sub("", source)))


def _build_font_faces() -> Markup:
    """Build the CSS rules that embed the bundled font."""
    rule = '@font-face {{ font-family: Plex; font-weight: {}; src: url("data:font/ttf;base64,{}"); }}\n'
    return Markup(
        "".join(
            rule.format(weight, base64.b64encode((font.ROOT / "files" / name).read_bytes()).decode())
            for weight, name in FONT_FILES.items()
        )
    )
