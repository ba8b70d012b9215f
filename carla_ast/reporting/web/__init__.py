"""The templates, style and scripts of the pages."""
