<?xml version="1.0" encoding="UTF-8" standalone="yes"?>
<w:fonts xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships">
  <w:font w:name="IBM Plex Sans Arabic">
    <w:altName w:val="Arial"/>
    <w:charset w:val="B2"/>
    <w:family w:val="swiss"/>
    <w:pitch w:val="variable"/>
    {# An embedded font's header is XORed with its key, so a key of zeros leaves the file unchanged. #}
    {% for style in font_styles %}
    <w:embed{{ style }} r:id="{{ style }}" w:fontKey="{00000000-0000-0000-0000-000000000000}"/>
    {% endfor %}
  </w:font>
</w:fonts>
