"""How alike texts are. Scores come a row at a time, so memory grows with the library and not its square."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice, repeat
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Scores: TypeAlias = NDArray[np.float32]
Embed: TypeAlias = Callable[[Sequence[str]], Scores]
"""One vector of length 1 for each text."""

# Both were chosen on MetaTool, by benchmarks/skill_catalog.py.
WORD_WEIGHT = 0.15
EMBEDDING_WEIGHT = 0.6
_GRAM = 4
_ASCII_GAPS = {code: " " for code in range(128) if not chr(code).isalnum()}
_MOST_CHARACTERS = 8_000
_DENSE_TERMS, _DENSE_ONE_IN, _BLOCK = 1024, 32, 256


class _Vector(NamedTuple):
    terms: NDArray[np.int32]
    weights: Scores


class Index:
    """Cosines with some documents, each a bag of terms.

    The commonest terms cost the most to look up, so they go through a matrix product, and only the
    others through lists of the documents that have them.
    """

    def __init__(self, documents: Iterable[Iterable[Hashable]], *, idf: bool = True) -> None:
        self._ids: dict[Hashable, int] = {}
        counted = [self._count(terms, learn=True) for terms in documents]
        self._size, known = len(counted), len(self._ids)
        terms = np.concatenate([one.terms for one in counted])
        frequency = np.bincount(terms, minlength=known)
        self._idf = np.log((1 + self._size) / (0.5 + frequency)) if idf else np.ones(known)
        self._documents = [self._weighted(one) for one in counted]
        owners = np.repeat(np.arange(self._size, dtype=np.int32), [len(one.terms) for one in counted])
        weights = np.concatenate([one.weights for one in self._documents])
        common = np.argsort(-frequency, kind="stable")[:_DENSE_TERMS]
        common = common[frequency[common] * _DENSE_ONE_IN > self._size]
        # Every other term has the last row, which stays zero.
        self._row = np.full(known, len(common))
        self._row[common] = np.arange(len(common))
        self._dense = np.zeros((len(common) + 1, self._size), np.float32)
        self._dense[self._row[terms], owners] = weights
        self._dense[-1] = 0
        order = np.argsort(terms, kind="stable")
        self._owners, self._weights = owners[order], weights[order]
        self._starts = np.cumsum(frequency) - frequency
        self._lengths = np.where(self._row == len(common), frequency, 0)

    def scores(self, queries: Iterable[Iterable[Hashable]]) -> Iterator[Scores]:
        return self._cosines(self._weighted(self._count(terms, learn=False)) for terms in queries)

    def among_themselves(self) -> Iterator[Scores]:
        return self._cosines(iter(self._documents))

    def _count(self, terms: Iterable[Hashable], *, learn: bool) -> _Vector:
        counts, ids = Counter(terms), self._ids
        found = [ids.setdefault(t, len(ids)) for t in counts] if learn else map(ids.get, counts, repeat(-1))
        numbers = np.fromiter(found, np.int32, len(counts))
        times = np.fromiter(counts.values(), np.float32, len(counts))
        return _Vector(numbers[numbers >= 0], times[numbers >= 0])

    def _weighted(self, counted: _Vector) -> _Vector:
        weights = (1 + np.log(counted.weights)) * self._idf[counted.terms]
        return _Vector(counted.terms, (weights / (np.sqrt(weights @ weights) or 1)).astype(np.float32))

    def _cosines(self, vectors: Iterator[_Vector]) -> Iterator[Scores]:
        while block := list(islice(vectors, _BLOCK)):
            dense = np.zeros((len(block), len(self._dense)), np.float32)
            for row, (terms, weights) in zip(dense, block, strict=True):
                row[self._row[terms]] = weights
            for row, (terms, weights) in zip(dense @ self._dense, block, strict=True):
                lengths = self._lengths[terms]
                offsets = self._starts[terms] - np.cumsum(lengths) + lengths
                places = np.repeat(offsets, lengths) + np.arange(lengths.sum())
                products = self._weights[places] * np.repeat(weights, lengths)
                row += np.bincount(self._owners[places], products, self._size)
                yield row


def words(text: str) -> list[str]:
    if text.isascii():  # The same words, several times sooner.
        return text[:_MOST_CHARACTERS].lower().translate(_ASCII_GAPS).split()
    return re.findall(r"[^\W_]+", text[:_MOST_CHARACTERS].casefold())


def grams(text: str) -> Iterator[str]:
    """Runs of letters match across endings, and in scripts that put no space between words."""
    return chain.from_iterable(map(_grams_of, words(text)))


@lru_cache(1 << 16)
def _grams_of(word: str) -> tuple[str, ...]:
    size = _GRAM if max(word) < "\u2e80" else 2  # From there on, a character is a syllable or a word.
    padded = f" {word} "
    return tuple(padded[at : at + size] for at in range(len(padded) - size + 1))


class Ranker:
    """Scores skills for a prompt by what a host lists of them: the name and the description."""

    def __init__(self, skills: Sequence[tuple[str, str]], embed: Embed | None = None) -> None:
        texts = [f"{name.replace('-', ' ')}: {description}" for name, description in skills]
        self._words, self._grams = Index(map(words, texts)), Index(map(grams, texts))
        self._embed, self._vectors = embed, embed(texts) if embed else None

    def scores(self, prompts: Sequence[str]) -> Iterator[Scores]:
        vectors = self._embed(prompts) if self._embed and prompts else None
        by_words, by_grams = self._words.scores(map(words, prompts)), self._grams.scores(map(grams, prompts))
        return self._mixed(by_words, by_grams, vectors)

    def among_themselves(self) -> Iterator[Scores]:
        return self._mixed(self._words.among_themselves(), self._grams.among_themselves(), self._vectors)

    def _mixed(
        self, by_words: Iterator[Scores], by_grams: Iterator[Scores], vectors: Scores | None
    ) -> Iterator[Scores]:
        for at, (word, gram) in enumerate(zip(by_words, by_grams, strict=True)):
            row = WORD_WEIGHT * word + (1 - WORD_WEIGHT) * gram
            if vectors is not None and self._vectors is not None:
                row = (1 - EMBEDDING_WEIGHT) * row + EMBEDDING_WEIGHT * (self._vectors @ vectors[at])
            # So that equal texts tie, in whatever order their terms were summed.
            yield row.round(5)
