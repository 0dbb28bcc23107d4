"""Labels passages of raw text with two public models, and writes what each found.

Usage: python label_text.py RAW_FOLDER OUT_FOLDER [--third-run]
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path

from choosing import Source, chosen_passages
from teachers import BertTagger, SpacyTagger

SOURCES = {
    "contracts": Source("sec-contracts/*.gz", 110_000, False),
    "news": Source("wikinews_*.csv", 125_000, True),
    "reports": Source("financial-reports/*.gz", 50_000, False),
    "wikipedia": Source("wikipedia/2018.jsonl.gz", 120_000, True),
    "blogs": Source("globalvoices/*.gz", 55_000, True),
    "forums": Source("stackexchange/*.gz", 30_000, False),
    "government": Source("oanc/government.jsonl.gz", 35_000, False),
    "inquiry": Source("oanc/911report.jsonl.gz", 15_000, True),
    "travel": Source("oanc/travel-nonfiction.jsonl.gz", 20_000, True),
    "briefings": Source("whitehouse/*.gz", 20_000, False),
    "technology": Source("18f-blog/*.gz", 20_000, False),
}
THIRD_RUN_SOURCES = {name: replace(it, words=it.words // 2) for name, it in SOURCES.items()} | {
    "congress": Source("congress-press/*.gz", 35_000, True),
    "courts": Source("us-courts/*.gz", 15_000, False),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("raw", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--third-run", action="store_true", help="fewer words, of more sources")
    given = parser.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)
    spacy_tagger = SpacyTagger()
    bert_tagger = BertTagger()
    for name, source in (THIRD_RUN_SOURCES if given.third_run else SOURCES).items():
        output = given.out / f"{name}.json"
        if output.exists():
            continue
        rows = chosen_passages(given.raw, source)
        texts = [row["text"] for row in rows]
        for row, found in zip(rows, spacy_tagger(texts), strict=True):
            row["spacy"] = found
        if source.is_edited_prose:
            for row, found in zip(rows, bert_tagger(texts), strict=True):
                row["bert"] = found
        output.write_text(json.dumps(rows), encoding="utf-8")
        print(f"{name}: {len(rows)} passages", flush=True)


if __name__ == "__main__":
    main()
