"""Ask a running server about its run's typical mix: python serve/example_requests.py [URL]"""

import json
import os
import sys
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

URL = sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:8000"


def ask(path: str, **body: Any) -> Any:
    request = Request(URL + path, json.dumps(body).encode() if body else None)
    request.add_header("Content-Type", "application/json")
    if token := os.environ.get("FTD_TOKEN"):
        request.add_header("Authorization", f"Bearer {token}")
    try:
        with urlopen(request) as response:
            return json.load(response)
    except HTTPError as refusal:
        return {"status": refusal.code, "answer": refusal.read().decode()}


examples = ask("/models")["examples"]
answers = {path: ask(path, **body) for path, body in examples.items()}
print(json.dumps(answers, indent=1, ensure_ascii=False))
