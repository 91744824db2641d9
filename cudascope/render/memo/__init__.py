"""The decision memo, in each of its formats."""

from cudascope.render.memo.formats import as_html, as_json, as_markdown

BY_NAME = {"markdown": as_markdown, "html": as_html, "json": as_json}
