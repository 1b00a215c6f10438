<?xml version="1.0" encoding="UTF-8" standalone="yes"?>
<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">
  {% for name in ("styles", "settings", "footer", "fontTable") %}
  <Relationship Id="{{ name }}" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/{{ name }}" Target="{{ name }}.xml"/>
  {% endfor %}
</Relationships>
