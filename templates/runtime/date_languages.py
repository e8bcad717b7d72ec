"""Date patterns whose months and weekdays are in another language than English."""

from __future__ import annotations

import re
from datetime import date, datetime
from functools import lru_cache

from .date_patterns import (
    PATTERN_FIELDS,
    WEEKDAYS,
    DatePattern,
    check_pattern,
    date_pattern,
)
from .failure import BadValue
from .text_functions import remove_accents

# The months, then the weekdays from Monday; each in full and then short.
CALENDAR_NAMES = {
    "de": (
        "Januar Februar März April Mai Juni Juli August September Oktober November Dezember",
        "Jan. Feb. März Apr. Mai Juni Juli Aug. Sept. Okt. Nov. Dez.",
        "Montag Dienstag Mittwoch Donnerstag Freitag Samstag Sonntag",
        "Mo. Di. Mi. Do. Fr. Sa. So.",
    ),
    "es": (
        "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
        "ene feb mar abr may jun jul ago sept oct nov dic",
        "lunes martes miércoles jueves viernes sábado domingo",
        "lun mar mié jue vie sáb dom",
    ),
    "fr": (
        "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
        "janv. févr. mars avr. mai juin juil. août sept. oct. nov. déc.",
        "lundi mardi mercredi jeudi vendredi samedi dimanche",
        "lun. mar. mer. jeu. ven. sam. dim.",
    ),
    "it": (
        "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
        "gen feb mar apr mag giu lug ago set ott nov dic",
        "lunedì martedì mercoledì giovedì venerdì sabato domenica",
        "lun mar mer gio ven sab dom",
    ),
    "nl": (
        "januari februari maart april mei juni juli augustus september oktober november december",
        "jan feb mrt apr mei jun jul aug sep okt nov dec",
        "maandag dinsdag woensdag donderdag vrijdag zaterdag zondag",
        "ma di wo do vr za zo",
    ),
    "pt": (
        "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
        "jan. fev. mar. abr. mai. jun. jul. ago. set. out. nov. dez.",
        "segunda-feira terça-feira quarta-feira quinta-feira sexta-feira sábado domingo",
        "seg. ter. qua. qui. sex. sáb. dom.",
    ),
}


class TranslatedDatePattern(DatePattern):
    def __init__(self, pattern: str, language: str) -> None:
        months, short_months, days, short_days = map(
            str.split, CALENDAR_NAMES[language]
        )
        self.month_names = list(zip(months, short_months))
        self.day_names = list(zip(days, short_days))
        word = r"[a-zÀ-ÿ]+(?:-feira)?\.?"
        self.known_fields = {
            **PATTERN_FIELDS,
            "MMMM": (word, lambda at: months[at.month - 1]),
            "MMM": (word, lambda at: short_months[at.month - 1]),
            "EEEE": (word, lambda at: days[at.weekday()]),
            "EEE": (word, lambda at: short_days[at.weekday()]),
        }
        super().__init__(pattern)

    def moment(self, fields: dict[str, str]) -> datetime:
        if not fields.get("M", "1").isdigit():
            fields["M"] = str(calendar_position(fields["M"], self.month_names) + 1)
        if "E" in fields:
            fields["E"] = WEEKDAYS[calendar_position(fields["E"], self.day_names)]
        return super().moment(fields)


def calendar_position(word: str, names: list[tuple[str, str]]) -> int:
    """Of the one name that the word abbreviates, whatever its case and accents."""

    def bare(text: str) -> str:
        return remove_accents(text).lower().rstrip(".")

    start = bare(word)
    (position,) = (
        at
        for at, (full, short) in enumerate(names)
        if start == bare(short) or (len(start) >= 3 and bare(full).startswith(start))
    )
    return position


@lru_cache(maxsize=100)
def translated_pattern(pattern: str, locale: str) -> DatePattern:
    language = re.split("[-_]", locale)[0].lower()
    if language == "en":
        return date_pattern(pattern)
    if language not in CALENDAR_NAMES:
        known = ", ".join(["en", *CALENDAR_NAMES])
        raise BadValue(f"the language {locale!r} is not one of {known}")
    if pattern.startswith("java:"):
        raise BadValue(f"the pattern {pattern!r} has only English names")
    check_pattern(pattern)
    return TranslatedDatePattern(pattern, language)


@lru_cache(maxsize=20_000)
def parse_translated(text: str, pattern: str, locale: str) -> datetime:
    return translated_pattern(pattern, locale).parse(text)


def format_translated(value: date, pattern: str, locale: str) -> str:
    return translated_pattern(pattern, locale).format(value)
