"""Splitting a text into comparable words, and undoing simple disguises."""

import re
import unicodedata
from itertools import chain

# Thai, Japanese, Chinese and Korean do not put spaces around every word, so each character counts
# as a word and their words are matched as phrases.
_UNSPACED = "\u0e00-\u0e7f\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3"
# Accents, and Devanagari's vowel signs, are parts of words that \w does not match.
_MARKS = "\u0300-\u036f\u0900-\u0963"
_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W\d_{_UNSPACED}]|[{_MARKS}])+")
# Invisible characters, and the optional vowel marks of Hebrew and Arabic.
_IGNORED = re.compile("[\xad\u200b-\u200f\u2060-\u2064\ufeff\u0591-\u05bd\u0640\u064b-\u0652]")
_ACCENTS = re.compile("[\u0300-\u036f\u0653-\u0655\u093c]")
_VARIANTS = dict(zip("ıłøđةىیک", "ilodهييك", strict=True))
_VARIANT = re.compile(f"[{''.join(_VARIANTS)}]")

_LETTER = r"[^\W\d_]"
_SPACED_OUT = re.compile(rf"(?<!{_LETTER})(?:{_LETTER}[\W_]+){{2,}}{_LETTER}(?!{_LETTER})")
_SPLIT = re.compile(rf"(?<={_LETTER})[-._·]+(?={_LETTER})")
_STRETCHED = re.compile(rf"({_LETTER})\1\1+")
_STAND_INS = re.compile(r"[a-z][0-9@$]|[0-9@$!|][a-z]|[a-z][α-ωа-ј]|[α-ωа-ј][a-z]")
_AS_LATIN = str.maketrans("01345789@$!|аеорсухкіѕјοαιε", "oieastbgasiiaeopcyxkisjoaie")
_AS_CYRILLIC = str.maketrans("aeopcyxk03", "аеорсухкоз")


def lowered(text: str) -> str:
    return _IGNORED.sub("", unicodedata.normalize("NFKC", text)).casefold()


def unaccented(text: str) -> str:
    if text.isascii():
        return text
    bare = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", text)))
    return _VARIANT.sub(lambda letter: _VARIANTS[letter[0]], bare)


def split(text: str) -> list[str]:
    """A text's words, without its numbers and punctuation."""
    return _WORD.findall(text)


def readings(text: str) -> list[str]:
    """A lower-case text, then what it may stand for: "th1ef", "t h i e f", "thi-ef", "thiiief"."""
    found = [text]
    if _STAND_INS.search(text):
        trimmed = text.rstrip("!")
        found += [trimmed.translate(_AS_LATIN), trimmed.translate(_AS_CYRILLIC)]
        found.append(trimmed.replace("1", "l").translate(_AS_LATIN))
    found += [_SPACED_OUT.sub(lambda run: "".join(split(run[0])), each) for each in found]
    found.append(_SPLIT.sub("", text))
    if _STRETCHED.search(text):
        found += chain(*[(_STRETCHED.sub(r"\1", t), _STRETCHED.sub(r"\1\1", t)) for t in found])
    return list(dict.fromkeys(found))
