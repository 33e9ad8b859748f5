"""Recognize the names of order lines that are not products, in several languages."""

import re
import unicodedata
from enum import IntEnum
from functools import cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from basketry.core.catalogue import Catalogue
from basketry.products.names import normalize_names

# Commas separate the terms. They match whole words, with or without their accents.
_CHARGES = """postage, shipping, carriage, freight, delivery, fee, fees, charge, charges, surcharge,
discount, discounts, coupon, coupons, voucher, vouchers, adjust, adjustment, adjustments, manual,
commission, tip, tips, gratuity, tax, taxes, vat, rounding, refund, samples, custom amount,
gift wrapping, giftwrapping, gift wrap service, slicing, bottle deposit, bottle deposits, can deposit,
container deposit, package protection, shipping protection, order protection,
versand, versandkosten, lieferung, lieferkosten, liefergebühr, gebühr, gebühren, zuschlag, rabatt,
gutschein, trinkgeld, pfand, flaschenpfand, leergut, geschenkverpackung, porto und verpackung,
livraison, frais de, frais d'envoi, frais de port, remise, pourboire, consigne, emballage cadeau,
tranchage, envío, envíos, flete, descuento, cupón, propina, recargo, comisión, redondeo,
frete, entrega, taxa, desconto, cupom, gorjeta, spedizione, consegna, sconto, mancia, coperto,
verzendkosten, bezorgkosten, korting, statiegeld, fooi, frakt, fragt, wysyłka, dostawa, napiwek,
kargo, indirim, bahşiş, ongkir, ongkos kirim, biaya, diskon, phí vận chuyển, phí giao hàng, phí ship,
доставка, скидка, чаевые, 运费, 運費, 邮费, 配送费, 打包费, 包装费, 餐盒费, 服务费, 服務費, 优惠券, 送料,
手数料, 代引手数料, 値引, クーポン, 배송비, 배달비, 배달팁, ค่าส่ง, ค่าจัดส่ง"""
_AMBIGUOUS = """deposit, deposits, service, handling, packing, packaging, gift wrap, giftwrap, wrapping,
insurance, donation, cutting, coupe, découpe, corte, servicio, serviço, servizio, verpackung, emballage,
embalagem"""
"""Terms that name a charge in one shop and a product in another."""
_MODIFIERS = """dotcom, dotcomgiftshop, amazon, paypal, route, bank, next, same, day, express, standard,
priority, economy, free, home, local, international, domestic, flat, rate, credit, sales, and, cost,
costs, bad, debt, misc, items, store, mfg, manufacturer, order, small, minimum, processing, transaction,
booking, convenience, corkage, driver, staff, cash, on, extra, additional, uk, eu, us, und, de, du, di,
a, y, et, gastos, costo, coste, spese, domicilio, domicile, gratis, gratuite, kosten, ücreti, kirim,
layanan, admin"""
_NOUN_MODIFIERS = "bag, bottle, bread, card, cover, gift"
"""These are modifiers only before another word: "bag fee" is a charge, and "delivery bag" a product."""
_ADD_ONS = """sauce, sauces, dip, dips, dressing, ketchup, mayo, mayonnaise, mustard, chutney, pickle,
salsa, gravy, syrup, topping, toppings, sprinkles, butter, jam, honey, cheese, cream, milk, sugar, lemon,
lime, limes, shot, candle, candles, battery, batteries, sticker, stickers, soße, kerze, bougie, bougies,
pile, piles, sirop, vela, velas, pilas, molho, salsas, saus, sos, sambal"""
"""Cheap products that, like fees, are sold only with other products."""

_CURRENCY = r"(?:[$£€¥%]|usd|eur|gbp)"
_AMOUNT = rf"{_CURRENCY}\s*[\d.,]+|[\d.,]+\s*{_CURRENCY}|\d+[.,]\d\d"
_QUALIFIER_START = r"\s*[-:(]|\s+(?:to|for|via|by|per|de)\b"
"""What follows the charge term in a name such as "Shipping: DHL" or "Delivery to Leeds"."""


class NameEvidence(IntEnum):
    """How strongly an item's name indicates that it is not a product."""

    NONE = 0
    AMBIGUOUS = 1
    """The name may also be a product's, such as "Deposit" or "Dino Charge"."""
    CONCLUSIVE = 2
    """The name consists of a charge term and modifiers, such as "Next Day Carriage"."""


def classify_names(catalogue: Catalogue) -> NDArray[np.int8]:
    """Return the `NameEvidence` of each item."""
    evidence = np.zeros(len(catalogue), np.int8)
    if catalogue.labels.dtype == pl.String:
        names = normalize_names(catalogue)
        terms = _split_terms(f"{_CHARGES}, {_AMBIGUOUS}")
        items = names.str.contains_any(terms).arg_true().to_numpy()
        evidence[items] = list(map(cache(_classify_name), names[items]))
    return evidence


def is_add_on_name(name: str) -> bool:
    """Return whether `name` is that of a cheap product that is sold only with others, such as a sauce."""
    return bool(re.search(_build_pattern(_ADD_ONS), name.lower()))


def _classify_name(name: str) -> NameEvidence:
    """Classify a lower-case `name`."""
    charge, ambiguous = _build_pattern(_CHARGES), _build_pattern(_AMBIGUOUS)
    name = name.replace("_", " ")  # an underscore marks each matched term below
    has_charge = re.search(charge, name)
    if not (has_charge or re.search(ambiguous, name)):
        return NameEvidence.NONE
    marked_name = re.sub(charge, "_", re.sub(_AMOUNT, "", name))
    noun_modifier = _build_pattern(_NOUN_MODIFIERS) + r"(?=\s+\w)"
    remainder = re.sub(ambiguous, "_", marked_name)
    remainder = re.sub(f"{noun_modifier}|{_build_pattern(_MODIFIERS)}", "", remainder)
    if not re.search(r"[^\W_]", remainder):
        return NameEvidence.CONCLUSIVE if has_charge else NameEvidence.AMBIGUOUS
    # Inside a longer name, a charge term counts only as its head noun.
    has_charge_head = re.search(r"_\W*$", marked_name) or re.match(
        f"_(?:{_QUALIFIER_START})", marked_name
    )
    return NameEvidence.AMBIGUOUS if has_charge_head else NameEvidence.NONE


def _split_terms(terms: str) -> list[str]:
    """Return the comma-separated `terms`, with and without accents, longest first."""
    spellings = set(re.split(r",\s*", terms))
    spellings |= {
        re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", term)) for term in spellings
    }
    return sorted(spellings, key=lambda term: (-len(term), term))


@cache
def _build_pattern(terms: str) -> str:
    """Return a regular expression for any of the comma-separated `terms`, as whole words."""
    return rf"\b(?:{'|'.join(_split_terms(terms))})(?!\w)"
