"""The floor: `requests` on threads, with nothing stored. Usage: bare.py URL CASES THREADS"""

import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import requests

url, cases, threads = sys.argv[1:]
own = threading.local()


def is_right(line):
    if not hasattr(own, "session"):
        own.session = requests.Session()
    case = json.loads(line)
    body = {"model": "fixed", "messages": [{"role": "user", "content": case["question"]}]}
    reply = own.session.post(f"{url}/chat/completions", json=body, timeout=120).json()
    return reply["choices"][0]["message"]["content"] == case["answer"]


with ThreadPoolExecutor(int(threads)) as pool:
    print(sum(pool.map(is_right, Path(cases).read_text().splitlines())))
