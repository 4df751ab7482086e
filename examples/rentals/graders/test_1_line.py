import numpy as np

from fitgrade.course import Choice, Variable, close, require, shows_points

homes = Variable("homes", points=3)
rent_by_district = Variable("rent_by_district", points=3)
r = Variable("r", points=3)
slope = Variable("slope", points=3)
intercept = Variable("intercept", points=3)
residuals = Variable("residuals", points=3)
residual_plot = Variable("residual_plot", points=3)
slope_means = Choice("slope_means", points=2, options=[1, 2, 3, 4])


@homes.check()
def complete_rows(student, reference):
    """homes is the file's table, without the rows that miss a value."""
    yours, right = student.homes, reference.homes
    if hasattr(yours, "columns"):  # reset_index() keeps the old index as a column
        yours = yours.drop(columns="index", errors="ignore")
        gaps = int(yours.isna().any(axis=1).sum())
        require(not gaps, f"{gaps} of its rows still miss a value.", mistake="gaps-kept")
    close(yours, right)


@residuals.check()
def rent_minus_line(student, reference):
    """Each residual is the rent minus the line, in the order of homes."""
    order = reference.homes.reset_index(drop=True).assign(residual=reference.residuals.to_numpy())
    yours, own = student.residuals, student.homes
    close(np.asarray(yours), in_their_order(order, own)["residual"].to_numpy())


def in_their_order(right, own):
    """The right rows, in the order of the student's homes if that has just these rows."""
    keys = ["area", "rent", "rooms", "age"]
    try:
        positions = np.argsort(np.lexsort(own[keys].to_numpy(dtype=float).T))
        ordered = right.iloc[np.lexsort(right[keys].to_numpy(dtype=float).T)[positions]]
        alike = len(own) == len(right) and np.allclose(ordered[keys], own[keys])
    except (KeyError, IndexError, TypeError, ValueError):
        return right
    return ordered if alike else right


@residual_plot.check()
def residuals_against_area(student, reference):
    """The plot has a point for each home, at its area and its residual, and two labels."""
    plot = student.residual_plot
    shows_points(plot, reference.homes["area"], reference.residuals)
    require(plot.x_label.strip(), "The horizontal axis has no label.", mistake="no-label")
    require(plot.y_label.strip(), "The vertical axis has no label.", mistake="no-label")
