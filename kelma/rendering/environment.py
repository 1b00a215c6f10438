"""The Jinja settings, filters and functions that every template can use."""

from jinja2 import Environment

from kelma.rendering import highlight, i18n
from kelma.rendering.time_axis import TimeAxis


def configure_environment(environment: Environment) -> None:
    """Register gettext, the localization filters and the text helpers in `environment`."""
    environment.trim_blocks = environment.lstrip_blocks = True
    environment.add_extension("jinja2.ext.i18n")
    environment.policies["ext.i18n.trimmed"] = True
    environment.install_gettext_callables(i18n.gettext, i18n.ngettext, newstyle=True)  # type: ignore[attr-defined]
    environment.filters.update(
        translate=i18n.gettext,
        translate_template=i18n.translate_template,
        translate_message=i18n.translate_message,
        format_number=i18n.format_number,
        format_percent=i18n.format_percent,
        format_date=i18n.format_date,
        format_datetime=i18n.format_datetime,
        format_relative_time=i18n.format_relative_time,
    )
    environment.globals.update(
        get_language=i18n.get_language,
        split_into_segments=highlight.split_into_segments,
        get_text_direction=highlight.get_text_direction,
        extract_context=highlight.extract_context,
        TimeAxis=TimeAxis,
    )
    environment.tests["web_url"] = highlight.is_web_url
