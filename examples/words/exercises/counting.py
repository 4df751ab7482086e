"""Counting the words of a text. Replace each `raise NotImplementedError` with your own code."""


def words(text: str) -> list[str]:
    """Return the words of `text` in order, in lower case. A word is a run of the letters a to z.

    >>> words("To be, or NOT to be")
    ['to', 'be', 'or', 'not', 'to', 'be']
    """
    raise NotImplementedError


def word_counts(text: str) -> dict[str, int]:
    """Return how often each of the words of `text` occurs.

    >>> word_counts("To be, or NOT to be")
    {'to': 2, 'be': 2, 'or': 1, 'not': 1}
    """
    raise NotImplementedError


def commonest(counts: dict[str, int], k: int) -> list[str]:
    """Return the `k` commonest words, or all if there are fewer. Ties go in alphabetical order.

    Do not change `counts`. Off limits: heapq.

    >>> commonest({"to": 2, "be": 2, "or": 1}, 2)
    ['be', 'to']
    """
    raise NotImplementedError
