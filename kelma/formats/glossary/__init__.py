"""Set accepted entries as a dictionary. `layout` builds one document model, which `html` and `docx` serialize."""
