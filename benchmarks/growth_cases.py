"""Honest functions and accidental quadratics, each with its setup and the growth that it is declared to have."""

import bisect
import collections
import heapq
import io
import json
import random
import re

import numpy as np


def floats(n):
    return [random.random() for _ in range(n)]


def words(n):
    return [f"w{random.randrange(10 * n)}" for _ in range(n)]


def sort_then_set(values):
    return set(sorted(values))  # noqa: C414


def heap_sort(values):
    heap = []
    for value in values:
        heapq.heappush(heap, value)
    return [heapq.heappop(heap) for _ in values]


def random_graph(n):
    return {node: [random.randrange(n) for _ in range(3)] for node in range(n)}


def breadth_first(graph):
    seen, queue = {0}, collections.deque([0])
    while queue:
        for neighbour in graph[queue.popleft()]:
            if neighbour not in seen:
                seen.add(neighbour)
                queue.append(neighbour)


def shuffled_indices(n):
    return np.random.rand(n), np.random.permutation(n)


HONEST = {
    "sort, then set": (sort_then_set, floats, "n log n"),
    "count words": (collections.Counter, words, "n"),
    "heap sort": (heap_sort, floats, "n log n"),
    "breadth-first search": (breadth_first, random_graph, "n"),
    "JSON": (json.dumps, lambda n: [{"id": i, "name": str(i)} for i in range(n)], "n"),
    "regular expression": (re.compile(r"\w+").findall, lambda n: " ".join(words(n)), "n"),
    "NumPy sort": (np.sort, np.random.rand, "n log n"),
    "random gather": (lambda values, order: values[order], shuffled_indices, "n"),
    "binary search": (lambda values: bisect.bisect(values, 0.3), lambda n: sorted(floats(n)), "log n"),
    "matrix product": (lambda a: a @ a, lambda n: np.random.rand(n, n), "n^3"),
}


def unique_by_list(values):
    seen = []
    for value in values:
        if value not in seen:
            seen.append(value)


def drain_from_front(values):
    queue = list(values)
    while queue:
        queue.pop(0)


def insert_in_order(values):
    ordered = []
    for value in values:
        bisect.insort(ordered, value)


def join_bytes(parts):
    joined = b""
    for part in parts:
        joined += part.encode()


def grow_array(values):
    array = np.empty(0)
    for value in values:
        array = np.append(array, value)


def split_by_slicing(text):
    while text:
        _, _, text = text.partition(" ")


def write_and_look(parts):
    """Mostly honest work: only every 100th step copies all that came before."""
    buffer = io.StringIO()
    for number, part in enumerate(parts):
        buffer.write(json.dumps(part))
        if number % 100 == 0:
            buffer.getvalue()


def merge_dictionaries(keys):
    merged = {}
    for key in keys:
        merged = {**merged, key: 1}


QUADRATIC = {
    "in a list": (unique_by_list, floats, "n log n"),
    "pop(0)": (drain_from_front, floats, "n"),
    "insort": (insert_in_order, floats, "n log n"),
    "bytes +=": (join_bytes, words, "n"),
    "np.append": (grow_array, floats, "n"),
    "slicing text": (split_by_slicing, lambda n: " ".join(words(n)), "n"),
    "a rare copy": (write_and_look, words, "n"),
    "merging dictionaries": (merge_dictionaries, words, "n log n"),
    "sum of lists": (lambda lists: sum(lists, []), lambda n: [[i] for i in range(n)], "n"),  # noqa: RUF017
    "backtracking": (re.compile(r"\s+$").search, lambda n: " " * n + "x", "n log n"),
}
