"""No imports: loops, lists and Gaussian elimination, with the sine from its series."""

PI = 3.141592653589793


def MSE(estimated_y, correct_y):
    total = 0
    for i in range(len(correct_y)):
        total += (estimated_y[i] - correct_y[i]) ** 2
    return total / len(correct_y)


def RMSE(estimated_y, correct_y):
    return MSE(estimated_y, correct_y) ** 0.5


def MAE(estimated_y, correct_y):
    total = 0
    for i in range(len(correct_y)):
        if estimated_y[i] > correct_y[i]:
            total += estimated_y[i] - correct_y[i]
        else:
            total += correct_y[i] - estimated_y[i]
    return total / len(correct_y)


def RSS(estimated_y, correct_y):
    return sum((e - c) * (e - c) for e, c in zip(estimated_y, correct_y, strict=True))


def R_squared(estimated_y, correct_y):
    average = sum(correct_y) / len(correct_y)
    baseline = [average] * len(correct_y)
    return 1 - MSE(estimated_y, correct_y) / MSE(baseline, correct_y)


class myLinearRegression:
    def fit(self, x, y):
        x_bar = sum(x) / len(x)
        y_bar = sum(y) / len(y)
        top = 0
        bottom = 0
        for i in range(len(x)):
            top += (x[i] - x_bar) * (y[i] - y_bar)
            bottom += (x[i] - x_bar) ** 2
        self.w = top / bottom
        self.b = y_bar - self.w * x_bar

    def predict(self, x):
        return [self.w * value + self.b for value in x]

    def score(self, x, y):
        return R_squared(self.predict(x), y)


def design_matrix(X):
    return [[1.0] + [float(value) for value in row] for row in X]


def least_squares(rows, y):
    k = len(rows[0])
    system = [[0.0] * (k + 1) for _ in range(k)]
    for row, target in zip(rows, y, strict=True):
        for i in range(k):
            for j in range(k):
                system[i][j] += row[i] * row[j]
            system[i][k] += row[i] * float(target)
    for i in range(k):
        pivot = i
        for r in range(i + 1, k):
            if abs(system[r][i]) > abs(system[pivot][i]):
                pivot = r
        system[i], system[pivot] = system[pivot], system[i]
        for r in range(i + 1, k):
            factor = system[r][i] / system[i][i]
            for j in range(i, k + 1):
                system[r][j] -= factor * system[i][j]
    answer = [0.0] * k
    for i in reversed(range(k)):
        known = sum(system[i][j] * answer[j] for j in range(i + 1, k))
        answer[i] = (system[i][k] - known) / system[i][i]
    return answer


def normal_equation(X, y):
    return least_squares(design_matrix(X), y)


def linear_predict(X, beta):
    predictions = []
    for row in X:
        value = beta[0]
        for j in range(len(row)):
            value = value + beta[j + 1] * row[j]
        predictions.append(value)
    return predictions


def polynomial_fit(x, y, degree):
    return least_squares([[float(v) ** k for k in range(degree, -1, -1)] for v in x], y)


def sine(angle):
    angle = (float(angle) + PI) % (2 * PI) - PI
    term = angle
    total = 0.0
    for k in range(1, 16):
        total += term
        term *= -angle * angle / (2 * k * (2 * k + 1))
    return total


def sinusoid_fit(x, y):
    model = myLinearRegression()
    model.fit([sine(value) for value in x], y)
    return model.w, model.b


def lad_fit(x, y):
    xs = [float(value) for value in x]
    ys = [float(value) for value in y]
    best = None
    for i in range(len(xs)):
        for j in range(i):
            if xs[i] == xs[j]:
                continue
            w = (ys[i] - ys[j]) / (xs[i] - xs[j])
            b = ys[i] - w * xs[i]
            loss = MAE([w * value + b for value in xs], ys)
            if best is None or loss < best[0]:
                best = (loss, w, b)
    return best[1], best[2]
