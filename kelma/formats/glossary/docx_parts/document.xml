<?xml version="1.0" encoding="UTF-8" standalone="yes"?>
{% macro render_span(span, direction) %}
{% if span.url %}<w:fldSimple w:instr='HYPERLINK "{{ span.url }}"'>{% endif %}
{% for text, run_direction in split_into_runs(span, direction) %}
<w:r><w:rPr>{% if span.style %}<w:rStyle w:val="{{ span.style }}"/>{% endif %}{% if run_direction == "rtl" %}<w:rtl/>{% endif %}</w:rPr>
{%- for line in text.split("\n") %}{% if not loop.first %}<w:br/>{% endif %}<w:t xml:space="preserve">{{ line }}</w:t>{% endfor %}</w:r>
{%- endfor %}
{% if span.url %}</w:fldSimple>{% endif %}
{% endmacro %}

{# Render a paragraph. In an article, a left-to-right one is aligned with the others, on the right. #}
{% macro render_paragraph(style, spans, direction, in_article=false) %}
<w:p><w:pPr><w:pStyle w:val="{{ style }}"/>{% if direction == "rtl" %}<w:bidi/>{% else %}<w:bidi w:val="0"/>{% if in_article %}<w:jc w:val="right"/>{% endif %}{% endif %}{{ caller() if caller }}</w:pPr>
{%- for span in spans %}{{ render_span(span, direction) }}{% endfor %}</w:p>
{% endmacro %}

{# Render the properties of an A4 section, whose columns run from right to left. #}
{% macro render_section_properties(column_count) %}
<w:sectPr>
  <w:footerReference w:type="default" r:id="footer"/>
  <w:type w:val="continuous"/>
  <w:pgSz w:w="11906" w:h="16838"/>
  <w:pgMar w:top="1021" w:right="964" w:bottom="1134" w:left="964" w:header="510" w:footer="510" w:gutter="0"/>
  <w:cols w:num="{{ column_count }}" w:space="624"/>
  <w:bidi/>
</w:sectPr>
{% endmacro %}
<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships"><w:body>
{{ render_paragraph("Title", [glossary.title], glossary.title.direction) }}
{% for paragraph in glossary.front_matter %}
{% call render_paragraph(paragraph.style, paragraph.spans, paragraph.direction) %}{{ render_section_properties(1) if loop.last }}{% endcall %}
{% endfor %}
{% for section in glossary.sections %}
{{ render_paragraph("Heading1", [section.heading], section.heading.direction) }}
{% for article in section.articles %}
{% for paragraph in article.paragraphs %}
{{ render_paragraph(paragraph.style, paragraph.spans, paragraph.direction, true) }}
{% endfor %}
{% endfor %}
{% endfor %}
{{ render_section_properties(2) }}
</w:body></w:document>
