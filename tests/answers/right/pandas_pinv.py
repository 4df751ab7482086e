"""Data frames in, labelled Series out, and the pseudo-inverse for every solve."""

import numpy as np
import pandas as pd


def _errors(forecast, actual):
    table = pd.DataFrame({"forecast": forecast, "actual": actual})
    return table["actual"] - table["forecast"]


def MSE(forecast, actual):
    return _errors(forecast, actual).pow(2).mean()


def RMSE(forecast, actual):
    errors = _errors(forecast, actual)
    return np.hypot(errors.mean(), errors.std(ddof=0))


def MAE(forecast, actual):
    return _errors(forecast, actual).to_frame("MAE").abs().mean()


def RSS(forecast, actual):
    return _errors(forecast, actual).pow(2).to_frame("RSS").agg(["sum"])


def R_squared(forecast, actual):
    return 1 - MSE(forecast, actual) / pd.Series(actual).var(ddof=0)


class myLinearRegression:
    def __init__(self):
        self.params = pd.Series({"w": np.nan, "b": np.nan})

    @property
    def w(self):
        return self.params["w"]

    @w.setter
    def w(self, value):
        self.params["w"] = value

    @property
    def b(self):
        return self.params["b"]

    @b.setter
    def b(self, value):
        self.params["b"] = value

    def fit(self, inputs, outputs):
        df = pd.DataFrame({"x": inputs, "y": outputs})
        self.w = df["x"].cov(df["y"]) / df["x"].var()
        self.b = df["y"].mean() - self.w * df["x"].mean()
        return df

    def predict(self, inputs):
        return pd.Series(inputs, name="prediction").mul(self.w).add(self.b)

    def score(self, inputs, outputs):
        return R_squared(self.predict(inputs), outputs)


def design_matrix(data):
    df = pd.DataFrame(data).add_prefix("x")
    df.insert(0, "const", 1)
    return df


def _regress(df, outputs):
    return pd.Series(np.linalg.pinv(df.to_numpy(dtype=float)) @ outputs, index=df.columns)


def normal_equation(data, outputs):
    return _regress(design_matrix(data), outputs)


def linear_predict(data, weights):
    return design_matrix(data).mul(np.asarray(weights), axis="columns").sum(axis="columns")


def polynomial_fit(inputs, outputs, deg):
    # Labelled by power, so the index runs deg, ..., 1, 0.
    powers = pd.DataFrame({k: inputs.astype(float) ** k for k in range(deg, -1, -1)})
    return _regress(powers, outputs)


def sinusoid_fit(inputs, outputs):
    return _regress(pd.DataFrame({"a": np.sin(inputs), "b": 1.0}), outputs)


def lad_fit(inputs, outputs):
    # Through a given point, the best slope is a weighted median of the slopes to the others.
    candidates = []
    for x0, y0 in zip(inputs, outputs, strict=True):
        others = inputs != x0
        run = inputs[others] - x0
        slopes = (outputs[others] - y0) / run
        order = slopes.argsort()
        weight = np.abs(run)[order].cumsum()
        w = slopes[order][np.searchsorted(weight, weight[-1] / 2)]
        b = y0 - w * x0
        candidates.append({"w": w, "b": b, "loss": np.abs(outputs - w * inputs - b).mean()})
    return pd.DataFrame(candidates).sort_values("loss").iloc[0][["w", "b"]]
