"""A support bot: it finds the help article nearest to a message, and has a model reply from it."""

import json
import os
import re
from pathlib import Path
from urllib.request import Request, urlopen

HERE = Path(__file__).parent


def answer(prompt: str) -> str:
    system = f"{(HERE / 'instructions.txt').read_text()}\n{nearest_article(prompt)}"
    messages = [{"role": "system", "content": system}, {"role": "user", "content": prompt}]
    body = json.dumps({"model": "writer", "messages": messages, "temperature": 0}).encode()
    base_url, key = os.environ["OPENAI_BASE_URL"], os.environ["OPENAI_API_KEY"]
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {key}"}
    with urlopen(Request(f"{base_url}/chat/completions", body, headers), timeout=120) as reply:
        return json.load(reply)["choices"][0]["message"]["content"]


def nearest_article(message: str) -> str:
    articles = [path.read_text() for path in sorted(HERE.glob("articles/*.txt"))]
    return max(articles, key=lambda article: len(words(article) & words(message)))


def words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]{4,}", text.lower()))
