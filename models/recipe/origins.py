"""People's names of many origins, and the swap of a text's people for them."""

import importlib
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from random import Random

from examples import Example
from taxonomy import read_toml

ORIGINS = read_toml("origins.toml")
HELD_OUT_PERCENT = 20
TWO_FAMILY_NAMES_SHARE = 0.12
TWO_GIVEN_NAMES_SHARE = 0.08


@dataclass(frozen=True)
class Stock:
    """Given and family names that go together."""

    given: list[str]
    family: list[str]
    may_put_family_first: bool = False


def faker_names(locale: str) -> list[list[str]]:
    provider = importlib.import_module(f"faker.providers.person.{locale}").Provider
    return [
        list(getattr(provider, f"{it}_romanized_names", None) or getattr(provider, f"{it}_names"))
        for it in ["first", "last"]
    ]


class People:
    """A fifth of the given and family names are kept for measuring."""

    def __init__(self, rng: Random, held_out: bool = False) -> None:
        def share(names: Iterable[str]) -> list[str]:
            distinct = sorted({name.replace("_", " ").strip() for name in names} - {""})
            return [it for it in distinct if is_held_out(it) == held_out]

        self.rng = rng
        self.stocks: dict[str, list[Stock]] = {}
        for origin, entry in ORIGINS.items():
            names = map(faker_names, entry["locales"])
            stocks = [Stock(share(given), share(family)) for given, family in names]
            for it in entry.get("lists", []):
                given, family = share(it["given"].split()), share(it["family"].split())
                stocks.append(Stock(given, family, it.get("may_put_family_first", False)))
            self.stocks[origin] = [it for it in stocks if it.given and it.family]

    def stock(self, origin: str | None = None) -> Stock:
        return self.rng.choice(self.stocks[origin or self.rng.choice(list(self.stocks))])

    def given(self, origin: str | None = None) -> str:
        return self.rng.choice(self.stock(origin).given)

    def family(self, origin: str | None = None) -> str:
        return self.rng.choice(self.stock(origin).family)

    def full(self, origin: str | None = None) -> str:
        rng = self.rng
        stock = self.stock(origin)
        given, family = rng.choice(stock.given), rng.choice(stock.family)
        if stock.may_put_family_first:
            return rng.choice([f"{family} {given}", f"{given} {family}"])
        if rng.random() < TWO_FAMILY_NAMES_SHARE:
            family += rng.choice(" -") + rng.choice(stock.family)
        elif rng.random() < TWO_GIVEN_NAMES_SHARE:
            given += " " + rng.choice(stock.given)
        return f"{given} {family}"

    def swapped(self, example: Example, origin: str | None = None) -> Example:
        """Only people of no known kind change: a name may be all that shows a kind."""
        new: dict[str, str] = {}
        for mention in sorted(example.mentions, reverse=True):
            if mention.label != "some person":
                continue
            old = example.name(mention)
            draw = self.full if " " in old else self.rng.choice([self.given, self.family])
            name = new.setdefault(old, draw(origin))
            name = name.lower() if old.islower() else name.upper() if old.isupper() else name
            example = example.respelled(mention, name)
        return example


def is_held_out(name: str) -> bool:
    return zlib.crc32(name.lower().encode()) % 100 < HELD_OUT_PERCENT
