"""The speed of rules, and as a script the table on consistent names."""

import argparse
import csv
import json
import re
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from common import Run, gner_pipe, median, print_table, select

COPIES_FOR_RULES = 100
SHORT_LIST = 1000
LONG_LIST = 1_000_000
# LitBank marks common nouns too, and has three labels for places.
PROPER_NAMES = r"""SELECT * REPLACE (relabel(relabel(array_filter(entities, e -> regexp_like(
    e['text'], '^(\p{Lu}\S* )*\p{Lu}\S*$')), 'GPE', 'LOC'), 'FAC', 'LOC') AS entities) FROM t"""


@dataclass(frozen=True)
class Bench:
    corpora: Path
    work: Path

    def table(self, source: str) -> Path:
        table = self.work / f"{Path(source).name}.parquet"
        gner_pipe("convert", self.corpora / source, "-o", table)
        return table

    def extract(self, documents: Path, *flags: object) -> Run:
        return gner_pipe("extract", documents, "-o", self.work / "found.parquet", *flags)

    def articles(self) -> list[str]:
        with (self.corpora / "raw/wikinews_2019.csv").open(encoding="utf-8", newline="") as file:
            return [row["text"] for row in csv.DictReader(file)]

    def documents(self, name: str, texts: list[str]) -> Path:
        pq.write_table(pa.table({"text": texts}), self.work / name, use_dictionary=False)
        return self.work / name

    def term_list(self, count: int) -> tuple[Path, list[str]]:
        """Made of the text's own capitalised words, so that searches go deep into the automaton."""
        words = sorted(set(re.findall(r"\b[A-Z][a-z]{2,}\b", " ".join(self.articles()))))
        random = Random(0)
        terms = set(random.sample(words, SHORT_LIST // 2))
        while len(terms) < count:
            terms.add(" ".join(random.choices(words, k=random.choice([2, 3]))))
        path = self.work / f"terms-{count}.csv"
        path.write_text("term,label\n" + "".join(f"{term},NAME\n" for term in terms))
        return path, sorted(terms)

    def spacy_rate(self, terms: list[str]) -> float:
        import spacy

        nlp = spacy.blank("en")
        patterns = [*terms, [{"LIKE_EMAIL": True}], [{"LIKE_URL": True}]]
        ruler: Any = nlp.add_pipe("entity_ruler")
        ruler.add_patterns([{"label": "NAME", "pattern": it} for it in patterns])
        texts = self.articles()
        list(nlp.pipe(texts))
        started = time.process_time()
        list(nlp.pipe(texts))
        return sum(len(it.encode()) for it in texts) / 1e6 / (time.process_time() - started)

    def speed(self) -> None:
        articles = self.articles()
        # Numbered, so that Parquet cannot store the copies as one.
        copies = [f"{text} {copy}" for copy in range(COPIES_FOR_RULES) for text in articles]
        megabytes = sum(len(text.encode()) for text in copies) / 1e6
        many = self.documents("many.parquet", copies)
        one = self.documents("one.parquet", ["a"])
        (short, short_terms), (long, _) = self.term_list(SHORT_LIST), self.term_list(LONG_LIST)
        peer = self.spacy_rate(short_terms)

        def row(name: str, *flags: object) -> list[str]:
            start, whole = (
                median(self.extract(it, "--no-model", "--threads=1", *flags) for _ in range(3))
                for it in [one, many]
            )
            rate = megabytes / (whole.processor_seconds - start.processor_seconds)
            return [name, f"{start.seconds:.1f}", f"{rate:.0f}", f"{rate / peer:.0f}"]

        print(f"{megabytes:.0f} MB; spaCy's EntityRuler does {peer:.2f} MB/s.\n")
        print_table(
            ["Rules", "Seconds to start", "MB/s", "Times spaCy"],
            [
                row("1,000 terms, email and url", f"--terms={short}", "--patterns=email,url"),
                row("all twelve patterns", "--patterns=all"),
                row("a million terms", f"--terms={long}"),
            ],
        )

    def consistency(self) -> None:
        def row(name: str, gold: Path) -> list[str]:
            before, after = self.work / "before.parquet", self.work / "after.parquet"
            gner_pipe("extract", gold, "-o", before, "--model=starter")
            gner_pipe("extract", gold, "-o", after, "--model=starter", "--consistent")
            cells = [name]
            for found in [before, after]:
                flags = ["--gold", gold, "--labels=PER,LOC,ORG", "--json"]
                scores = json.loads(gner_pipe("evaluate", found, *flags).output)
                cells += [f"{100 * scores[it]:.1f}" for it in ["precision", "recall", "f1"]]
            return cells

        litbank = select(self.table("open/litbank"), PROPER_NAMES, self.work / "names.parquet")
        corpora = {
            "CoNLL-2003, dev": self.table("conll2003/eng.testa"),
            "CoNLL-2003, test": self.table("conll2003/eng.testb"),
            "LitBank": litbank,
        }
        header = ["Corpus", "P", "R", "F1", "P with it", "R with it", "F1 with it"]
        print_table(header, (row(name, gold) for name, gold in corpora.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        Bench(given.corpora, Path(work)).consistency()


if __name__ == "__main__":
    main()
