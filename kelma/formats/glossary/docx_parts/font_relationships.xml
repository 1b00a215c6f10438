<?xml version="1.0" encoding="UTF-8" standalone="yes"?>
<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">
  {% for style in font_styles %}
  <Relationship Id="{{ style }}" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/font" Target="fonts/{{ style }}.odttf"/>
  {% endfor %}
</Relationships>
