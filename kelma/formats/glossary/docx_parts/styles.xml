<?xml version="1.0" encoding="UTF-8" standalone="yes"?>
{% set accent, muted, border = "0D5C63", "5A6163", "C9C4B6" %}

{# Render a style. The caller supplies a paragraph style's properties. Arabic takes the complex-script bold and size. #}
{% macro render_style(id, name=none, points=none, color=none, bold=false) %}
<w:style w:type="{{ 'paragraph' if caller else 'character' }}" w:styleId="{{ id }}"{% if not name %} w:customStyle="1"{% endif %}>
  <w:name w:val="{{ name or id }}"/>
  {% if caller %}<w:basedOn w:val="Normal"/>{% endif %}
  <w:qFormat/>
  {% if caller %}<w:pPr>{{ caller() }}</w:pPr>{% endif %}
  <w:rPr>
    {% if bold %}<w:b/><w:bCs/>{% endif %}
    {% if color %}<w:color w:val="{{ color }}"/>{% endif %}
    {% if points %}<w:sz w:val="{{ (2 * points)|int }}"/><w:szCs w:val="{{ (2 * points)|int }}"/>{% endif %}
  </w:rPr>
</w:style>
{% endmacro %}
<w:styles xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">
<w:docDefaults>
  <w:rPrDefault><w:rPr>
    <w:rFonts w:ascii="IBM Plex Sans Arabic" w:hAnsi="IBM Plex Sans Arabic" w:cs="IBM Plex Sans Arabic"/>
    <w:sz w:val="21"/><w:szCs w:val="21"/>
    <w:lang w:val="en-GB" w:bidi="ar-EG"/>
  </w:rPr></w:rPrDefault>
</w:docDefaults>
<w:style w:type="paragraph" w:default="1" w:styleId="Normal"><w:name w:val="Normal"/><w:qFormat/><w:pPr><w:widowControl/></w:pPr></w:style>
{% call render_style("Title", "Title", 24, accent, true) %}<w:jc w:val="center"/>{% endcall %}
{% call render_style("Subtitle", "Subtitle", 11) %}<w:jc w:val="center"/>{% endcall %}
{% call render_style("Preface", points=9, color=muted) %}<w:spacing w:after="280"/><w:jc w:val="center"/>{% endcall %}
{% call render_style("Heading1", "heading 1", 16, accent, true) %}
<w:keepNext/><w:pBdr><w:bottom w:val="single" w:sz="6" w:space="1" w:color="{{ border }}"/></w:pBdr>
<w:spacing w:before="160"/><w:jc w:val="center"/><w:outlineLvl w:val="0"/>
{% endcall %}
{% call render_style("Headline") %}<w:keepNext/><w:spacing w:before="160"/>{% endcall %}
{% call render_style("Definition") %}<w:spacing w:before="30"/>{% endcall %}
{% call render_style("Details", points=9.5) %}<w:keepNext/><w:keepLines/>{% endcall %}
{% call render_style("Quotation", points=9.5) %}<w:keepNext/><w:keepLines/><w:spacing w:before="40"/><w:ind w:left="227" w:right="227"/>{% endcall %}
{% call render_style("Source", points=8) %}<w:spacing w:line="216" w:lineRule="auto"/><w:ind w:left="227" w:right="227"/>{% endcall %}
{% call render_style("Misspelling") %}<w:spacing w:before="30"/>{% endcall %}
{% call render_style("Footer", "footer", 9, muted) %}<w:jc w:val="center"/>{% endcall %}
{{ render_style("Headword", points=14, color=accent, bold=true) }}
{{ render_style("Label", points=9, color="8F4607") }}
{{ render_style("Field", points=8, color=muted, bold=true) }}
{{ render_style("Keyword", bold=true) }}
{{ render_style("Citation", points=8, color=muted) }}
</w:styles>
