"""Slow definitions of the matcher's parts, with dicts and dense matrices. Labels are bools."""

import math
from collections import Counter, defaultdict

import numpy as np

from .gcosla import Factored, similarity


def sigmoid(z):
    return 1 / (1 + math.exp(-z))


def words(item):
    """Each word with its field, place and shape. Shorter fields come first."""
    for field in sorted(item, key=lambda field: (len(item[field]), field)):
        for place, raw in enumerate(item[field].lower().split(), 1):
            if word := "".join(filter(str.isalnum, raw)):
                yield word, field, int(math.log2(place)), (word.isdigit(), word.isalpha())


def grams(text, n):
    return [(n, text[i : i + n]) for i in range(len(text) - n + 1)]


def traits_of(item):
    traits = {}
    for word, field, place, shape in words(item):
        for token in [(0, word), *grams(f" {word} ", 3), *grams(word * (not word.isalpha()), 5)]:
            kind = field, token[0], shape, min(4, len(word) // 2)
            traits.setdefault(token, (kind, (field, place)))
    return traits


class Diagonal:
    def __init__(self):
        self.b, self.items, self.containing = 0.5, 0, Counter()
        self.own, self.traits, self.mean = (defaultdict(float) for _ in range(3))

    def rarity(self, token):
        return math.log((self.items + 1) / (self.containing[token] + 1))

    def unit(self, item, traits):
        vector = Counter()
        for token, own in traits_of(item).items():
            vector[token] = (1 + self.rarity(token)) * math.exp(
                self.own[token] + sum(traits[trait] for trait in own)
            )
        length = math.hypot(*vector.values())
        return Counter({token: weight / length for token, weight in vector.items()})

    def similarity(self, x, z, traits=None):
        u, v = (self.unit(item, self.mean if traits is None else traits) for item in (x, z))
        return sum(u[token] * v[token] for token in u)

    def observe(self, x, z):
        self.items += 2
        self.containing.update([*traits_of(x), *traits_of(z)])

    def step(self, x, z, y):
        pairs, s = self.items // 2, self.similarity(x, z, self.traits)
        units, error = (
            [self.unit(item, self.traits) for item in (x, z)],
            y - sigmoid(20 * (s - self.b)),
        )
        self.b -= error * max(0.005, 0.3 / (pairs + 2) ** 0.7)
        for item, u, v in zip((x, z), units, units[::-1], strict=True):
            for token, (kind, place) in traits_of(item).items():
                gradient = error * u[token] * (v[token] - s * u[token])
                self.own[token] += 6 * gradient
                self.traits[kind] += gradient
                self.traits[place] += gradient / 2
        if pairs % 50 == 0:
            share = max(3 / (pairs // 50 + 3), 1 - 0.5 ** (1 / 40))
            for trait in self.traits:
                self.mean[trait] += share * (self.traits[trait] - self.mean[trait])
                self.traits[trait] *= 0.998
            for token in self.own:
                self.own[token] *= 0.998


class LoneWords:
    def __init__(self, diagonal):
        self.diagonal, self.weights, self.squares = diagonal, Counter(), Counter()

    def signs(self, x, z):
        found = Counter()
        for item, other in (x, z), (z, x):
            ours, theirs = ({w[0]: w for w in [*words(i)][::-1]} for i in (item, other))
            letters, tokens = "".join(w[0] for w in words(other)), traits_of(other)
            their_shapes = {theirs[word][3] for word in theirs.keys() - ours.keys()}
            for word, field, place, shape in map(ours.get, ours.keys() - theirs.keys()):
                near = 2 * sum(gram in tokens for gram in grams(f" {word} ", 3)) >= len(word)
                level = "inside" if len(word) > 2 and word in letters else near
                for sign in (
                    ("word", word, level == "inside"),
                    ("kind", field, shape, min(4, len(word) // 2), level),
                    ("place", field, place, level),
                    ("conflict", field, shape, shape in their_shapes, level),
                    ("rarity", min(8, int(self.diagonal.rarity((0, word)))), shape, level),
                ):
                    found[sign] += math.sqrt(10 / len(ours))
        return found

    def similarity(self, x, z):
        moved = sum(self.weights[sign] * size for sign, size in self.signs(x, z).items())
        return self.diagonal.similarity(x, z) + moved / 6

    def step(self, x, z, y):
        error = y - sigmoid(6 * (self.similarity(x, z) - 0.5) + self.weights["bias",])
        for sign, size in [(("bias",), 1), *self.signs(x, z).items()]:
            self.squares[sign] += (error * size) ** 2
            rate = {"bias": 0.3, "word": 0.25}.get(sign[0], 0.07)
            self.weights[sign] += rate * error * size / math.sqrt(1 + self.squares[sign])


def newton_fit(views, labels):
    """Yield the weights, intercept first, and the loss that each row had before its step."""
    size = views.shape[1] + 1
    w, H = np.eye(size)[1], np.zeros((size, size))
    for f, y in zip(np.insert(views, 0, 1, axis=1), labels, strict=True):
        q = sigmoid(w @ f)
        yield w, -math.log(q if y else 1 - q)
        H = 0.5 ** (1 / 5000) * H + q * (1 - q) * np.outer(f, f)
        inverse = np.linalg.inv(H + 0.2 * np.eye(size))
        w = w + (y - q) * inverse @ f
        for _ in range(3 * size):
            j = 1 + w[1:].argmin()
            w = w - min(0, w[j]) / inverse[j, j] * inverse[j]
        w[1:] = w[1:].clip(0)


def blended(views, labels):
    """Each row's similarity, before its label is learned."""
    lead, fits = 0, (newton_fit(views[:, :1], labels), newton_fit(views, labels))
    for s, (_, first_loss), (w, loss) in zip(views, *fits, strict=True):
        yield w[1:] @ s / w[1:].sum() if lead > 3 else s[0]
        lead = max(-3, 0.5 ** (1 / 5000) * lead + first_loss - loss)


def landmark_map(sample, count):
    tame = sample.clip(*np.quantile(sample, [0.005, 0.995], axis=0, method="nearest"))

    def scaled(X):
        return ((X - tame.mean(axis=0)) / tame.std(axis=0)).clip(-10, 10)

    def squares(A):
        return ((A[:, None] - points) ** 2).sum(axis=2)

    Z = scaled(np.unique(sample, axis=0))
    points = Z[np.random.default_rng(0).permutation(len(Z))[:count]]
    for _ in range(5):
        nearest = squares(Z).argmin(axis=1)
        points = np.array(
            [Z[nearest == k].mean(0) if k in nearest else p for k, p in enumerate(points)]
        )
    width = 0.35 * np.median(squares(Z))
    values, vectors = np.linalg.eigh(np.exp(-squares(points) / width))

    def whitened(A):
        return np.exp(-squares(A) / width) @ vectors / np.sqrt(values + 0.01)

    def coordinates(X):
        curved = (whitened(scaled(X)) - whitened(Z).mean(0)) / np.sqrt(whitened(Z).var(0).sum())
        return np.column_stack([curved, scaled(X) / np.sqrt(4 * X.shape[1]), [0.3] * len(X)])

    return coordinates


def kernel_similarities(pairs, labels, fitted, count, queries):
    """After a fit to the first pairs, and learning all of them."""
    coordinates = landmark_map(pairs[:fitted].reshape(2 * fitted, -1), count)
    left, right = coordinates(pairs[:, 0]), coordinates(pairs[:, 1])
    rule = Factored(left.shape[1], max_step=0.7)
    for x, z, y in zip(left, right, labels, strict=True):
        rule.learn(x, z, 1 if y else -1)
    return [similarity(rule.mean, *coordinates(pair)) for pair in queries]
