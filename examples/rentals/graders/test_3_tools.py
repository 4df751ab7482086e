import numpy as np
from hypothesis import strategies as st

from fitgrade.course import Data, Exercise, Marked, close, require

gradient_descent = Exercise("gradient_descent", points=5)
k_fold = Exercise("k_fold", points=4)
interpretation = Marked("interpretation", points=5, prompt="being overcharged")


@st.composite
def descents(draw):
    rng, size = np.random.default_rng(draw(st.integers(0, 2**30))), draw(st.integers(1, 4))
    start, lowest = rng.uniform(-5, 5, (2, size)).round(1)
    return start, lowest, draw(st.sampled_from([0.1, 0.02, 0.3])), draw(st.integers(0, 12))


DESCENTS = Data(
    descents(),
    count=12,
    ladder=[
        (np.array([8.0]), np.array([0.0]), 0.25, 1),
        (np.array([8.0, -2.0]), np.array([1.0, 3.0]), 0.25, 3),
        (np.array([4.0]), np.array([1.0]), 0.5, 0),
        (np.array([1.0]), np.array([0.0]), 0.001, 120),  # a search may not stop early
    ],
)
FOLDS = Data(
    st.integers(2, 40).flatmap(lambda n: st.tuples(st.just(n), st.integers(2, n))),
    count=30,
    ladder=[(4, 2), (5, 2), (10, 3), (3, 3), (11, 4)],
)


@gradient_descent.check(DESCENTS)
def walks_downhill(student, reference, start, lowest, step_size, steps):
    """Each step subtracts step_size times the gradient, which is 2 (w - lowest) + sin(w) here."""

    def gradient(w):
        return 2 * (np.asarray(w) - lowest) + np.sin(w)

    expected = reference.gradient_descent(gradient, start, step_size=step_size, steps=steps)
    close(student.gradient_descent(gradient, start, step_size=step_size, steps=steps), expected)


def folds(student, n, k, seed):
    pairs = student.k_fold(n, k, np.random.default_rng(seed))
    require(len(pairs) == k, f"It gives {len(pairs)} pairs, not {k}.")
    require(all(len(pair) == 2 for pair in pairs), "Each item should be a pair.")
    return [[sorted(np.ravel(list(rows)).tolist()) for rows in pair] for pair in pairs]


@k_fold.check(FOLDS)
def each_row_held_out_once(student, reference, n, k):
    """Each row is held out once, the others train, and the folds are of nearly one size."""
    pairs, every = folds(student, n, k, seed=1), list(range(n))
    for training, held_out in pairs:
        shared = sorted(set(training) & set(held_out))
        require(not shared, f"Rows {shared} both train and are held out.", mistake="rows-in-both")
    held = sorted(row for _, held_out in pairs for row in held_out)
    require(held == every, f"The rows that are held out are {held}.")
    for training, held_out in pairs:
        require(sorted(training + held_out) == every, f"With {held_out} out, {training} train.")
    sizes = [len(held_out) for _, held_out in pairs]
    require(max(sizes) - min(sizes) <= 1, f"The folds' sizes are {sizes}.", mistake="uneven-folds")


@k_fold.check(Data(ladder=[(30, 3), (25, 4)]))
def shuffled_by_rng(student, reference, n, k):
    """rng, and nothing else, shuffles the rows."""
    first, again, other = (folds(student, n, k, seed) for seed in (1, 1, 2))
    require(first == again, "Two generators with one seed give other folds.", mistake="ignores-rng")
    is_shuffled = sorted(first) != sorted(other)
    require(is_shuffled, "Generators with other seeds give the same folds.", mistake="not-shuffled")
