"""Made-up personal data, in many countries' forms."""

import datetime
import re
import string
import unicodedata
from collections.abc import Callable
from random import Random

from faker import Faker  # type: ignore[import-not-found, unused-ignore]

from examples import Example, Mention, joined
from origins import People
from taxonomy import read_terms, read_toml

FORMS = read_toml("personal_forms.toml")
OWN_STREETS_SHARE = 0.3
# A reader often cannot tell a number's kind, and one who redacts does not ask for it.
VAGUE_CODE_SHARE = 0.5
DATES = [
    "%d/%m/%Y", "%m/%d/%Y", "%Y-%m-%d", "%d.%m.%Y", "%-d %B %Y", "%B %-d, %Y", "%-d %b %Y",
    "%-m/%-d/%y", "%d-%m-%Y", "%d-%b-%Y", "%b %-d %Y", "%Y/%m/%d", "%-d{th} %B %Y", "%d.%m.%y",
    "%B %-d{th}, %Y", "%-d{th} of %B %Y", "%-d %B", "%B %-d{th}",
]  # fmt: skip
ADDRESSES = [
    "street", "street", "street, city", "street, city", "street, city postcode",
    "street, postcode city", "street, postcode city", "street, city, postcode", "street in city",
    "street, city, country", "street, postcode city, country", "street\ncity postcode",
    "street\npostcode city\ncountry", "street city postcode",
]  # fmt: skip
MAIL_HOSTS = ["gmail.com", "outlook.com", "yahoo.co.uk", "gmx.de", "proton.me", "example.org"]
KEY_PREFIXES = ["", "", "sk-", "key_", "tok_", "api-", "pk_"]
VARIABLES = ["API_KEY", "SECRET_KEY", "AUTH_TOKEN", "token", "client_secret"]


def marked(text: str, label: str) -> Example:
    return Example(text, [Mention(0, len(text), label)])


def plain_letters(name: str) -> str:
    return re.sub("[^a-z]", "", unicodedata.normalize("NFKD", name.lower())) or "x"


class Values:
    """With `whole_addresses`, an address is one mention, and no place is marked."""

    def __init__(self, people: People, words: list[str], whole_addresses: bool) -> None:
        self.people = people
        self.rng: Random = people.rng
        self.words = words
        self.whole_addresses = whole_addresses
        self.locales = FORMS["locales"].split()
        self.fakers = {locale: Faker(locale) for locale in self.locales}
        for faker in self.fakers.values():
            faker.seed_instance(self.rng.random())
        self.countries = [it for it, kind in read_terms("places.toml").items() if kind == "country"]
        self.makers: dict[str, tuple[str, Callable[[], str]]] = {
            "person": ("some person", people.full),
            "given": ("some person", people.given),
            "family": ("some person", people.family),
            "company": ("some organization", lambda: self.faker().company()),
            "dob": ("date of birth", lambda: self.date(1935, 2020)),
            "birth year": ("date of birth", lambda: str(self.rng.randint(1925, 2010))),
            "date": ("date", lambda: self.date(1995, 2030)),
            "time": ("time", self.time),
            "money": ("money", self.money),
            "phone": ("phone number", self.phone),
            "email": ("email address", self.email),
            "url": ("url", self.url),
            "ip": ("ip address", self.ip),
            "user": ("user name", self.user),
            "handle": ("user name", lambda: "@" + self.user()),
            "password": ("password", self.password),
            "pin": ("password", lambda: self.code(["###", "####", "######"])),
            "key": ("secret key", self.key),
            "last four": ("some identifier", lambda: self.code(["####"])),
            "iban": ("iban", self.iban),
        }

    def __call__(self, slot: str) -> Example:
        if slot == "variable":
            return Example(self.rng.choice(VARIABLES), [])
        if slot == "address":
            return self.address(self.rng.choice(ADDRESSES))
        if slot in ("street", "city", "postcode", "country"):
            return self.address(slot)
        if slot in FORMS["codes"]:
            is_vague = slot == "id" or self.rng.random() < VAGUE_CODE_SHARE
            return marked(self.code(FORMS["codes"][slot]), "some identifier" if is_vague else slot)
        label, make = self.makers[slot]
        return marked(make().strip(), label)

    def faker(self) -> Faker:
        return self.fakers[self.rng.choice(self.locales)]

    def code(self, forms: list[str]) -> str:
        choices = {"#": string.digits, "%": string.digits[1:], "?": string.ascii_uppercase}
        return "".join(self.rng.choice(choices.get(it, it)) for it in self.rng.choice(forms))

    def address(self, layout: str) -> Example:
        rng = self.rng
        faker = self.faker()
        street, city = faker.street_address(), faker.city()
        if rng.random() < OWN_STREETS_SHARE:
            origin = rng.choice(list(FORMS["streets"]))
            street = self.code(FORMS["streets"][origin])
            street = re.sub("NAME", lambda _: self.people.family(origin), street)
            city = rng.choice(FORMS["towns"][origin].split(", "))
        parts = {
            "street": marked(street.strip().replace("\n", ", "), "address"),
            "city": marked(city.strip(), rng.choice(["city", "some location"])),
            "postcode": marked(faker.postcode(), "postcode"),
            "country": marked(rng.choice(self.countries), "country"),
        }
        address = joined(parts.get(it, Example(it, [])) for it in re.split(r"(\w+)", layout))
        if not self.whole_addresses or layout == "postcode":
            return address
        return marked(address.text, "postal address") if "street" in layout else Example(city, [])

    def date(self, first_year: int, last_year: int) -> str:
        day = datetime.date(self.rng.randint(first_year, last_year), 1, 1)
        day += datetime.timedelta(self.rng.randrange(365))
        ending = {1: "st", 2: "nd", 3: "rd"}.get(0 if 10 < day.day < 14 else day.day % 10, "th")
        return day.strftime(self.rng.choice(DATES)).format(th=ending)

    def time(self) -> str:
        return self.code(["%pm", "% am", "%:30 PM", "1%:15", "0%:45", "%:00 a.m.", "noon"])

    def money(self) -> str:
        return self.code(["$%#.##", "£%##", "€%#", "%## euros", "$%,###", "%#.## USD", "Rs %###"])

    def phone(self) -> str:
        faker = self.faker()
        return str(getattr(faker, "phone_number", self.fakers["en_IN"].phone_number)())

    def email(self) -> str:
        host = self.rng.choice([*MAIL_HOSTS, self.faker().domain_name()])
        return f"{self.user().lower()}@{host}"

    def url(self) -> str:
        start = self.rng.choice(["https://", "https://www.", "http://", "www.", ""])
        path = self.rng.choice(["", f"/{self.user()}", f"/{self.rng.choice(self.words)}"])
        return f"{start}{self.faker().domain_name()}{path}"

    def ip(self) -> str:
        return str(self.faker().ipv4() if self.rng.random() < 0.9 else self.faker().ipv6())

    def iban(self) -> str:
        iban = self.fakers[self.rng.choice(["en_GB", "de_DE", "fr_FR", "nl_NL", "es_ES"])].iban()
        return str(self.rng.choice([iban, " ".join(re.findall(".{1,4}", iban))]))

    def user(self) -> str:
        rng = self.rng
        given, family = plain_letters(self.people.given()), plain_letters(self.people.family())
        one, two = rng.sample(self.words, 2)
        joint = rng.choice(["", "", "_", "_", ".", "-"])
        stems = [given + joint + family, given[0] + joint + family, given + joint + family[0]]
        stems += [one + joint + two, one.title() + two.title(), one + joint + given, f"xX{one}Xx"]
        return rng.choice(stems) + self.code(["", "", "", "%", "##", "_##", "19##", "###"])

    def password(self) -> str:
        rng = self.rng
        one, two, three = rng.sample(self.words, 3)
        sign = rng.choice("!!!#$@*&?_%")
        number = self.code(["#", "##", "123", "20##", "19##"])
        signs = string.ascii_letters + string.digits * 2 + "!#$%&*@"
        return rng.choice(
            [
                one.title() + number + sign,
                one.title() + sign + number,
                one.title() + two.title() + number,
                one + number,
                f"{one}-{two}-{three}",
                one.title().translate(str.maketrans("aeios", "@310$")) + number,
                plain_letters(self.people.given()).title() + number + sign,
                "".join(rng.choices(signs, k=rng.randint(8, 12))),
            ]
        )

    def key(self) -> str:
        alphabet = self.rng.choice([string.ascii_letters + string.digits, "0123456789abcdef"])
        body = self.rng.choices(alphabet, k=self.rng.choice([16, 20, 24, 32]))
        return self.rng.choice(KEY_PREFIXES) + "".join(body)
