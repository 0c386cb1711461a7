"""A catalogue's prices, which spreadsheets save with a currency and separators for thousands."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from armwright.errors import quoted
from armwright.parsing import units
from armwright.parsing.entry import Entry
from armwright.parsing.table_file import Table

_CURRENCY = r"[A-Z]{0,2}[$€£¥₹₩₽₺]|[A-Z]{3}|kr\.?|zł"
_PRICE = re.compile(rf"({_CURRENCY})?\s*(.*?)\s*({_CURRENCY})?", re.DOTALL)
_GROUPED_WITH_POINT = re.compile(r"[1-9]\d{0,2}([,'\s]\d{3})+(\.\d*)?")
_GROUPED_WITH_COMMA = re.compile(r"[1-9]\d{0,2}([.'\s]\d{3})+(,\d*)?")
_CENTS_AFTER_A_COMMA = re.compile(r"\d+,\d{1,2}")


def read_prices(entries: Sequence[Entry], table: Table) -> list[float | None]:
    """Return each cell's price, or None for an empty cell. Refuse a mix of currencies."""
    prices: list[float | None] = []
    first_currency = None
    for entry in entries:
        parts = _PRICE.fullmatch(entry.text())
        assert parts is not None
        before, amount, after = parts.groups()
        currency = before or after
        first_currency = first_currency or currency
        if currency and currency != first_currency:
            raise entry.error(
                f"{quoted(entry.text())} is in {currency}, and an earlier price is in "
                f"{first_currency}",
                "Give all prices in one currency.",
            )
        prices.append(_read_amount(entry, amount, table) if entry else None)
    return prices


def _read_amount(entry: Entry, amount: str, table: Table) -> float:
    if table.decimal_comma and _GROUPED_WITH_COMMA.fullmatch(amount):
        amount = re.sub(r"[.'\s]", "", amount)
    elif not table.decimal_comma and _GROUPED_WITH_POINT.fullmatch(amount):
        amount = re.sub(r"[,'\s]", "", amount)
    if _CENTS_AFTER_A_COMMA.fullmatch(amount):
        amount = amount.replace(",", ".")
    else:
        amount = table.number(amount, entry.place)
    if units.bare_number(amount) is None:
        raise entry.error(
            f"{quoted(entry.text())} is not a price",
            "Write a number such as 120 or $120, or leave the cell empty.",
        )
    return replace(entry, value=amount).non_negative(units.NUMBER)
