"""Random values, and made-up names for sample data."""

from __future__ import annotations

import random
from datetime import date, timedelta
from uuid import uuid4

from .failure import BadValue
from .functions import text_width
from .text_functions import character_count

SAMPLE_FIRST_NAMES = (
    "Ada,Amir,Bruno,Carmen,Chen,Dara,Elena,Farid,Grace,Hugo,Ines,Jonas,Keiko,Leila,"
    "Marco,Nadia,Oscar,Priya,Rosa,Samuel,Tomas,Uma,Victor,Wanda,Yusuf,Zoe"
)
SAMPLE_LAST_NAMES = (
    "Abbott,Baker,Costa,Dubois,Evans,Fischer,Garcia,Haddad,Ito,Jensen,Khan,Larsen,"
    "Moreau,Novak,Okafor,Patel,Quinn,Rossi,Silva,Turner,Varga,Weber,Young,Zhang"
)
SAMPLE_STREETS = (
    "Alder Lane,Bridge Street,Canal Road,Chapel Street,Elm Avenue,Ferry Road,"
    "Harbor Drive,Hill Street,Lake Avenue,Market Street,Mill Lane,Orchard Way"
)
SAMPLE_CITIES = (
    "Albany,Austin,Boise,Boston,Chicago,Denver,Fresno,Madison,Memphis,Miami,Omaha,"
    "Phoenix,Portland,Raleigh,Seattle,Tulsa"
)
SAMPLE_STATES = (
    "Arizona,California,Colorado,Florida,Idaho,Illinois,Maine,Nebraska,New York,"
    "Ohio,Oregon,Tennessee,Texas,Utah,Vermont,Wisconsin"
)
SAMPLE_STATE_CODES = "AZ,CA,CO,FL,ID,IL,ME,NE,NY,OH,OR,TN,TX,UT,VT,WI"


def random_sample_name(names: str) -> str:
    return random.choice(names.split(","))


def random_int(low: int, high: int) -> int:
    if low > high:
        raise BadValue(f"there is no number from {low} to {high}")
    return random.randint(low, high)


def random_date(first: date, last: date) -> date:
    if first > last:
        raise BadValue(f"there is no day from {first} to {last}")
    return first + timedelta(random.randint(0, (last - first).days))


def random_string(
    length: int,
    alphabet: str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789",
) -> str:
    if not alphabet:
        raise BadValue("the alphabet is empty")
    size = text_width(character_count(length))
    # Jobs make passwords and tokens of these, so they must not be predictable.
    return "".join(random.SystemRandom().choices(alphabet, k=size))


def random_uuid() -> str:
    return str(uuid4())
