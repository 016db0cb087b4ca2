"""The page syntax, in one place."""

import re

PAGE = re.compile(r"\A(?P<body>.*)\n---\n(?P<footer>.*)\Z", re.DOTALL)
FOOTER_FIELD = re.compile(r"^(\w+): *(.+)$", re.MULTILINE)

STAFF_PASSAGE = re.compile(r"<staff>(.*)</staff>", re.DOTALL)
STAFF_TAG = re.compile(r"</?staff>")

HEADING = re.compile(r"(#{1,3}) (.+)")
BOLD = re.compile(r"\*\*([^*]+)\*\*")
LINK = re.compile(r"\[\[([\w-]+)(?:\|([^\]]+))?\]\]")
BLOCK_BREAK = re.compile(r"\n\s*\n")

EDITOR_NOTE = re.compile(r"\{#.*#\}", re.DOTALL)
