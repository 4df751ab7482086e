from hypothesis import strategies as st

from fitgrade.course import Data, Exercise, equal

TEXTS = Data(st.tuples(st.text("abzAZ ,.-\n1", max_size=40)), ladder=[("a b a",), ("A, a!",)])
COUNTS = Data(
    st.tuples(st.dictionaries(st.text("abc", min_size=1), st.integers(1, 4)), st.integers(0, 6)),
    ladder=[({"a": 1, "b": 2}, 1), ({"b": 1, "a": 1}, 2)],
)

words = Exercise("words", points=3)
word_counts = Exercise("word_counts", points=3)
commonest = Exercise("commonest", points=4, forbid=["heapq.*"], keep_arguments=True)


@words.check(TEXTS)
def splits(student, reference, text):
    """The words are the runs of letters, in lower case."""
    equal(student.words(text), reference.words(text))


@word_counts.check(TEXTS)
def counts_each(student, reference, text):
    """Each word maps to the number of times that it occurs."""
    equal(student.word_counts(text), reference.word_counts(text))


@word_counts.check(TEXTS, cases=10)
def adds_up(student, reference, text):
    """The counts add up to the number of words."""
    equal(sum(student.word_counts(text).values()), len(reference.words(text)))


@commonest.check(COUNTS)
def ranks(student, reference, counts, k):
    """The commonest words come first, and ties in alphabetical order."""
    equal(student.commonest(counts, k), reference.commonest(counts, k))
