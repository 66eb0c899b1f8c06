"""Functions that grow no faster than n log n, with the caches, tables, collections and allocators of real code."""

import collections
import csv
import heapq
import io
import json
import pickle
import random
import re
import sqlite3
import xml.etree.ElementTree as ET
import zlib

import numpy as np
import pandas as pd
import scipy.sparse
import scipy.spatial

from perfmodels.calibration import kernel


def floats(n):
    return np.random.default_rng(0).random(n)


def shuffled(n):
    return np.random.default_rng(0).permutation(n).tolist()


def words(n):
    return [f"w{number % (n // 3 + 1)}" for number in shuffled(n)]


def records(n):
    return [{"id": number, "tags": ["a", "b"], "score": number / 7} for number in range(n)]


def frame(n):
    return pd.DataFrame({"key": np.random.default_rng(0).integers(n // 5 + 1, size=n), "value": floats(n)})


@kernel(setup=words)
def count(values):
    return collections.Counter(values).most_common()


@kernel(setup=words)
def sort_words(values):
    return sorted(values, key=str.upper)


@kernel(setup=words)
def invert(values):
    places = collections.defaultdict(list)
    for place, value in enumerate(values):
        places[value].append(place)
    return places


@kernel(setup=shuffled)
def heap(values):
    waiting = []
    for value in values:
        heapq.heappush(waiting, (value, str(value)))
    return [heapq.heappop(waiting) for _ in values]


@kernel(setup=shuffled)
def merge_sort(values):
    if len(values) < 2:
        return values
    return list(heapq.merge(merge_sort(values[::2]), merge_sort(values[1::2])))


@kernel(setup=shuffled)
def chase(following):
    place = 0
    for step in range(len(following)):
        place = following[(place + step) % len(following)]
    return place


@kernel(setup=words)
def trie(values):
    root = {}
    for value in values:
        node = root
        for letter in value:
            node = node.setdefault(letter, {})
    return root


@kernel(setup=records)
def round_trip(values):
    return json.loads(json.dumps(values))


@kernel(setup=records)
def pickled(values):
    return pickle.loads(zlib.decompress(zlib.compress(pickle.dumps(values))))


@kernel(setup=lambda n: "a,b,c\n" + "1,two,3.0\n" * n)
def read_csv(text):
    return list(csv.DictReader(io.StringIO(text)))


@kernel(setup=lambda n: "<a>" + '<b c="e">d</b>' * n + "</a>")
def markup(text):
    return ET.tostring(ET.fromstring(text))


@kernel(setup=lambda n: " ".join(words(n)))
def substitute(text):
    return re.sub(r"\d+", lambda found: found[0][::-1], text).split()


@kernel(setup=words)
def database(values):
    db = sqlite3.connect(":memory:")
    db.execute("create table t (a)")
    db.executemany("insert into t values (?)", zip(values))
    db.execute("create index i on t (a)")
    db.close()


@kernel(setup=lambda n: n)
def shuffle(n):
    values = list(range(n))
    random.Random(0).shuffle(values)
    return set(values)


@kernel(setup=floats)
def normalise(x):
    return (x - x.mean()) / x.std()


@kernel(setup=floats)
def gather(x):
    return x[np.argsort(x)].cumsum()


@kernel(setup=frame)
def group(table):
    return table.merge(table.groupby("key").sum(), on="key").sort_values("value_x")


@kernel(setup=lambda n: floats(3 * n).reshape(n, 3))
def neighbours(points):
    return scipy.spatial.KDTree(points).query(points)


@kernel(setup=lambda n: np.random.default_rng(0).integers(n, size=(2, 4 * n)))
def sparse(places):
    matrix = scipy.sparse.coo_array((np.ones(places.shape[1]), tuple(places))).tocsr()
    return matrix.T.tocsr() @ np.ones(matrix.shape[0])


@kernel(setup=lambda n: np.random.default_rng(0).integers(n, size=n))
def distinct(x):
    return np.unique(x, return_inverse=True)
