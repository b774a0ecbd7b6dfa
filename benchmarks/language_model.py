"""Puts the sentences that the grammar declines to a real language model, as a server would.

CFAAS_LANGUAGE_MODEL_URL=http://127.0.0.1:8080/v1 python -m benchmarks.language_model [COUNT]
"""

import asyncio
import json
import statistics
import sys
import time
from collections import Counter

from benchmarks.sentences import BLIND, Table, grade
from cfaas.language import events_of, rewording
from cfaas.runtime.language_model import complete
from cfaas.schemas.question import Question
from cfaas.settings import load_settings


def main() -> None:
    settings, most = load_settings(), int(sys.argv[1]) if sys.argv[1:] else 200
    if not settings.language_model_url:
        sys.exit("Set CFAAS_LANGUAGE_MODEL_URL to an OpenAI-compatible API.")
    document = json.loads(max(BLIND.glob("set*.json")).read_text("utf-8"))
    tables = {name: Table.of(table) for name, table in document["tables"].items()}
    declined = [s for s in document["sentences"] if grade(tables[s["table"]], s)[0] == "refused"]
    counts, seconds = Counter[str](), []
    for sentence in declined[:most]:
        table, began = tables[sentence["table"]], time.perf_counter()
        reply = asyncio.run(complete(settings, rewording.prompt(sentence["text"], table.catalog)))
        seconds.append(time.perf_counter() - began)
        asked = Question(business_context="c", query=sentence["text"])
        request = reply and rewording.checked(reply, asked, table.catalog, events_of(()))
        result = "no reply" if reply is None else "set aside"
        if request:
            label = table.canonical(sentence["kind"], sentence["request"])
            result = "right" if table.canonical(request.kind, request.fields) == label else "wrong"
        counts[result] += 1
        print(f"{result}: {sentence['text']}\n  {' '.join(str(reply).split())}")
    print(dict(counts), f"median {statistics.median(seconds):.1f} s")


if __name__ == "__main__":
    main()
