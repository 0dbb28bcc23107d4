"""Prints one of the tables of a built-in model's card."""

import argparse
import re
import statistics
import time
from dataclasses import dataclass
from pathlib import Path
from random import Random

import pyarrow.parquet as pq

from examples import Example, Mention, read_corpus, read_table, write_table
from finders import Finder, OurModel, Peer, gner_pipe, print_table, scores
from leaks import Leaks
from many_labels import as_query
from origins import ORIGINS, People
from raw_text import read_documents
from spelling import Spelling
from taxonomy import Taxonomy, read_toml
from variants import with_upper_names

DEFAULTS = ["PER", "LOC", "ORG"]
DOMAINS = ["ai", "literature", "music", "politics", "science"]
# The benchmarks' names that are not plain words as they stand.
SPELLED_OUT = {
    "academicjournal": "academic journal",
    "astronomicalobject": "astronomical object",
    "chemicalcompound": "chemical compound",
    "chemicalelement": "chemical element",
    "literarygenre": "literary genre",
    "musicalartist": "musical artist",
    "musicalinstrument": "musical instrument",
    "musicgenre": "music genre",
    "politicalparty": "political party",
    "programlang": "programming language",
    "RATINGS_AVERAGE": "average ratings",
}
PERSONAL = [
    "person", "organization", "location", "street address", "postcode", "date", "username",
    "password", "id number", "phone number", "email address", "url", "ip address", "secret key",
]  # fmt: skip
LANGUAGE_TESTS = [
    "es-conll2002", "nl-conll2002", "fr-wikineural", "it-kind", "pl-bsnlp", "ar-aqmar", "ja-gsd",
    "fa-peyma", "fi-turku", "id-news", "ko-klue", "th-thainer",
]  # fmt: skip
DEV_QUERIES = 800
ORIGIN_SENTENCES = 200
LABEL_COUNTS = [1, 3, 10, 20, 40, 80]
LISTED_NAMES = 1000
TIMED_ARTICLES = 40
TUNING_ABSTRACTS = 35


def labels_in(table: Path) -> list[str]:
    rows = pq.read_table(table, columns=["entities"])["entities"].to_pylist()
    return sorted({entity["label"] for row in rows for entity in row})


def default_f1(find: Finder, gold: Path) -> float:
    return 100 * float(scores(find(gold, DEFAULTS), gold, DEFAULTS)["f1"])


@dataclass(frozen=True)
class Measures:
    corpora: Path
    out: Path
    is_dev: bool

    def converted(self, source: str, name: str = "") -> Path:
        table = self.out / "measured" / f"{name or Path(source).name}.parquet"
        table.parent.mkdir(exist_ok=True)
        gner_pipe("convert", self.corpora / source, "-o", table)
        return table

    def written(self, name: str, examples: list[Example]) -> Path:
        table = self.out / "measured" / f"{name}.parquet"
        write_table(table, ([it] for it in examples))
        return table

    def conll(self) -> str:
        return "conll2003/eng.testa" if self.is_dev else "conll2003/eng.testb"

    def ewt(self) -> str:
        return f"open/uner-en-ewt/en_ewt-ud-{'dev' if self.is_dev else 'test'}.iob2"

    def dev_queries(self) -> Path:
        """The MIT corpora have no dev sets. SGD's films and restaurants, which are left out of
        training, stand in for them."""
        labels = read_toml("corpus_labels.toml")["sgd-left-out"]
        turns = read_corpus(self.corpora / "open/many-labels/sgd/all.jsonl.gz", labels)
        chosen = Random(0).sample([it for it in turns if it.mentions], DEV_QUERIES)
        return self.written("queries", [as_query(it) for it in chosen])

    def zero_shot(self, find: Finder) -> None:
        part = "dev" if self.is_dev else "test"
        sources = {name: f"open/crossner/{name}.{part}.txt" for name in DOMAINS}
        if not self.is_dev:
            sources |= {name: f"mit/{name}.test.jsonl.gz" for name in ["movie", "restaurant"]}
        golds = {name: self.converted(source) for name, source in sources.items()}
        golds |= {"queries": self.dev_queries()} if self.is_dev else {}
        f1s = []
        for gold in golds.values():
            labels = [label for label in labels_in(gold) if label != "misc"]
            asked = [f"{it}={SPELLED_OUT[it]}" if it in SPELLED_OUT else it for it in labels]
            f1s.append(100 * scores(find(gold, asked), gold, labels)["f1"])
        print_table([*golds, "mean"], [[*f1s, statistics.mean(f1s)]])

    def default_labels(self, find: Finder) -> list[float]:
        return [default_f1(find, self.converted(it)) for it in [self.conll(), self.ewt()]]

    def world_news(self, find: Finder) -> float:
        labels = {"Person": "PER", "Location": "LOC", "Facility": "LOC", "Organization": "ORG"}
        examples = read_corpus(self.corpora / "test/worldwide-news/all.jsonl.gz", labels)
        return default_f1(find, self.written("world-news", examples))

    def languages(self, find: Finder) -> None:
        """Only PER, LOC and ORG count. The dev sets are what `names_prepare.py` held out."""
        if self.is_dev:
            golds = {it.stem: it for it in sorted(self.out.glob("held-out/??.parquet"))}
        else:
            golds = {it: self.converted(f"test/{it}/all.jsonl.gz", it) for it in LANGUAGE_TESTS}
        f1s = [default_f1(find, gold) for gold in golds.values()]
        print_table([*golds, "Mean"], [[*f1s, statistics.mean(f1s)]])

    def letter_cases(self, find: Finder) -> None:
        """EWT's sentences, each alone."""
        examples = read_corpus(self.corpora / self.ewt())
        forms = {
            "As written": examples,
            "Names in capitals": [with_upper_names(it) for it in examples],
            "All in capitals": [it.in_upper_case() for it in examples],
            "All in lower case": [it.in_lower_case() for it in examples],
        }
        f1s = [default_f1(find, self.written("cases", it)) for it in forms.values()]
        print_table(list(forms), [f1s])

    def skills(self, find: Finder) -> None:
        """Asked for `skill` alone, which includes what SkillSpan calls knowledge."""
        both = dict.fromkeys(["skill", "technical skill"], "skill")
        gold = self.written("skills", read_corpus(self.out / "held-out/skillspan.parquet", both))
        found = scores(find(gold, ["skill"]), gold, ["skill"])
        figures = ["precision", "recall", "f1"]
        print_table(figures, [[100 * found[it] for it in figures]])

    def forgetting(self, model: str) -> None:
        """What `train` with no flags, on a few abstracts, costs the default labels."""
        table = self.converted("formats/NCBIdevelopset_corpus.txt")
        abstracts, tuned = table.with_name("abstracts.parquet"), table.with_name("tuned")
        query = f"SELECT * FROM t LIMIT {TUNING_ABSTRACTS}"
        gner_pipe("sql", query, f"--table=t={table}", "-o", abstracts)
        gner_pipe("train", abstracts, "-o", tuned, "--base", model)
        f1s = [self.world_news(OurModel(str(it))) for it in [model, tuned]]
        print_table(["World news before", "After"], [f1s])

    def dates_and_amounts(self, find: Finder) -> list[float]:
        narrower = dict.fromkeys(["date", "year", "duration", "age"], "date") | {"money": "money"}
        gold = self.written("dates", read_corpus(self.out / "held-out/teacher.parquet", narrower))
        found = find(gold, ["date", "money=amount of money"])
        by_label = scores(found, gold, ["date", "money"])["labels"]
        return [100 * by_label[label]["f1"] for label in ["date", "money"]]

    def defined_terms(self, find: Finder) -> float:
        """A contract's own quoted terms, as far as they are ordinary words, and its board."""
        documents = read_documents(self.corpora / "raw/sec-contracts/openings.jsonl.gz")
        held_out = [Example(it.text, [], is_sentence=False) for it in documents if it.is_held_out]
        prose = (read_documents(path) for path in self.corpora.glob("raw/oanc/*.gz"))
        spelling = Spelling(it.text for documents in prose for it in documents)
        verdicts = []
        for row in pq.read_table(find(self.written("contracts", held_out))).to_pylist():
            quoted = re.findall(r"[“\"]([A-Z][\w -]{1,40}?)[,.]?[”\"]", row["text"])
            terms = {it.lower() for it in quoted if spelling.is_all_ordinary(it)}
            terms |= {"company", "executive", "employee", "board", "board of directors"}
            for span in (entity["spans"][0] for entity in row["entities"]):
                name = row["text"][span["start_char"] : span["end_char"]]
                verdicts.append(name.lower().removeprefix("the ") in terms)
        return 100 * statistics.mean(verdicts)

    def long_list(self, find: Finder) -> float:
        """The share of the names that are found exactly. They are CoNLL's, and so unseen."""
        people = read_corpus(self.corpora / self.conll(), {"PER": "PER"})
        names = {it.name(mention) for it in people for mention in it.mentions}
        full = sorted(name for name in names if re.fullmatch(r"[A-Z][a-z]+ [A-Z][a-z]+", name))
        pairs = [name.split() for name in full]
        rng = Random(0)
        chosen = [f"{rng.choice(pairs)[0]} {rng.choice(pairs)[1]}" for _ in range(LISTED_NAMES)]
        text = ", ".join(chosen)
        mentions = [Mention(*it.span(), "PER") for it in re.finditer(r"\w+ \w+", text)]
        gold = self.written("list", [Example(text, mentions, is_sentence=False)])
        return 100 * float(scores(find(gold), gold, ["PER"])["recall"])

    def origins(self, find: Finder) -> None:
        """The share of people that are not wholly found as `PER`, with each origin's held-out
        names put into the same sentences of EWT's dev set and CoNLL's."""
        sources = ["open/uner-en-ewt/en_ewt-ud-dev.iob2", "conll2003/eng.testa"]
        texts: list[Example] = []
        for source in sources:
            rows = read_corpus(self.corpora / source, {"PER": "some person"})
            texts += Random(0).sample([it for it in rows if it.mentions], ORIGIN_SENTENCES)
        missed = []
        for origin in ORIGINS:
            people = People(Random(0), held_out=True)
            swapped = [people.swapped(it, origin) for it in texts]
            leaks = Leaks()
            found = read_table(find(self.written("origins", swapped)))
            for gold, row in zip(swapped, found, strict=True):
                leaks.add(gold, [it for it in row.mentions if it.label == "PER"])
            missed.append(leaks.percent())
        english, _words, *others = missed
        print_table([*ORIGINS, "Gap"], [[*missed, statistics.mean(others) - english]])

    def personal(self, find: Finder) -> None:
        """The share of items that leak, and of other letters that are lost."""
        spy = sorted(self.corpora.glob("test/spy/*.gz"))
        paths = [self.out / "held-out/personal.parquet"] if self.is_dev else spy
        rows = (it for path in paths for it in read_corpus(path))
        examples = [Example(it.text, it.mentions, is_sentence=False) for it in rows]
        leaks = Leaks()
        found = read_table(find(self.written("personal", examples), PERSONAL))
        for gold, row in zip(examples, found, strict=True):
            leaks.add(gold, row.mentions)
        table: list[list[object]] = [
            [label, count, leaks.percent(label)] for label, count in leaks.items.most_common()
        ]
        table.append(["All", leaks.items.total(), leaks.percent()])
        table.append(["Other letters lost", leaks.other_letters, leaks.percent_lost()])
        print_table(["Items", "Count", "Percent"], table)

    def speed(self, model: str, other: str | None) -> None:
        """Whole commands on some Wikinews articles of 2019, the median of three taken in turns."""
        taxonomy = Taxonomy()
        words = [ways[0] for ways in taxonomy.words.values() if ways]
        Random(0).shuffle(words)
        flags = {"default": ["--model", model]}
        flags |= {
            str(it): ["--model", model, "--labels", ",".join(words[:it])] for it in LABEL_COUNTS
        }
        flags |= {other: ["--model", other]} if other else {}
        seconds: dict[str, list[float]] = {name: [] for name in flags}
        articles = self.out / "articles.parquet"
        table = f"--table=t={self.corpora / 'raw/wikinews_2019.csv'}"
        gner_pipe("sql", f"SELECT text FROM t LIMIT {TIMED_ARTICLES}", table, "-o", articles)
        output = self.out / "speed.parquet"
        for name in list(flags) * 3:
            started = time.perf_counter()
            gner_pipe("extract", articles, "-o", output, *flags[name])
            seconds[name].append(time.perf_counter() - started)
        medians = {name: statistics.median(times) for name, times in seconds.items()}
        rows = [[name, it, f"{medians['default'] / it:.2f}"] for name, it in medians.items()]
        print_table(["Labels", "Seconds", "Speed"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("out", type=Path, help="the folder that prepare_again.py wrote")
    tables = ["zero-shot", "names", "dates", "origins", "personal", "cases", "skills"]
    tables += ["languages", "world", "forgetting", "speed"]
    parser.add_argument("table", choices=tables)
    parser.add_argument("--model", default="starter", help="`default` scores `extract` with none")
    parser.add_argument("--min-score", type=float, help="in place of the model's own")
    parser.add_argument("--peer", help="a spaCy model or dslim/bert-base-NER, in place of --model")
    parser.add_argument("--against", help="for speed, another of our models")
    parser.add_argument("--dev", action="store_true", help="score the dev sets")
    given = parser.parse_args()
    measures = Measures(given.corpora, given.out, given.dev)
    find: Finder = Peer(given.peer) if given.peer else OurModel(given.model, given.min_score)
    printers = {
        "zero-shot": measures.zero_shot,
        "origins": measures.origins,
        "personal": measures.personal,
        "languages": measures.languages,
        "cases": measures.letter_cases,
        "skills": measures.skills,
    }
    if given.table in printers:
        printers[given.table](find)
    elif given.table == "speed":
        measures.speed(given.model, given.against)
    elif given.table == "forgetting":
        measures.forgetting(given.model)
    elif given.table == "world":
        print_table(["World news"], [[measures.world_news(find)]])
    elif given.table == "dates":
        print_table(["Dates", "Amounts"], [measures.dates_and_amounts(find)])
    else:
        row: list[object] = [given.peer or given.model, *measures.default_labels(find)]
        row += [measures.defined_terms(find), measures.long_list(find)]
        print_table(["Model", "CoNLL-2003", "EWT", "Defined terms", "List"], [row])


if __name__ == "__main__":
    main()
