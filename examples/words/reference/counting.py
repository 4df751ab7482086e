"""Counting the words of a text."""

import re
from collections import Counter


def words(text: str) -> list[str]:
    return re.findall("[a-z]+", text.lower())


def word_counts(text: str) -> dict[str, int]:
    return Counter(words(text))


def commonest(counts: dict[str, int], k: int) -> list[str]:
    return sorted(counts, key=lambda word: (-counts[word], word))[:k]
