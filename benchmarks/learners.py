"""Selectors and classifiers, on all cores unless a row says otherwise."""

import random
import sys

import numpy as np
from deap import tools
from fast_select import mRMR
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics.pairwise import additive_chi2_kernel
from sklearn.svm import LinearSVC

import texframe
from benchmarks.harness import DATA, Row, duration, faster, histogram_classes, process, race, within
from benchmarks.peer_pipeline import tuned_svc
from texframe_builtin.selectors.evolution import Phi
from texframe_builtin.selectors.information import equal_width_bins, objective_of

create = texframe.get_registry().create


def training_set(operator):
    """TC10's training images where they are at hand, else the synthetic ones."""
    data = texframe.load_dataset(DATA / "Outex_TC_00010").subset(range(480)) if DATA else texframe.load_dataset()
    return texframe.extract(data.images, operator), data.encoded_labels()[1]


def fit_alone(kind, spec, data):
    """In a process of its own, to see its memory. ``data`` is an expression in this module's names."""
    imports = "import os; os.environ['OPENBLAS_NUM_THREADS'] = '1'; from benchmarks.learners import *"
    return process(sys.executable, "-c", f"{imports}; create({kind!r}, {spec!r}).fit(*{data})")


class StockIndividual(list):
    def __init__(self, features):
        super().__init__(features)
        self.fitness = Phi()


def stock_generation(population, relevance, redundancy):
    """The same generation with DEAP's per-individual operators."""
    ranked, children = tools.selBest(population, len(population)), []
    for _ in population:
        first, second = (
            set(ranked[int((len(ranked) - 1) * np.expm1(6 * random.random()) / np.expm1(6))]) for _ in range(2)
        )
        child = StockIndividual([*first & second, *random.sample(list(first ^ second), len(first - second))])
        child.fitness.values = (relevance[child].mean() - redundancy[np.ix_(child, child)].mean(),)
        children.append(child)
    return children


def selectors():
    X, y = training_set("mdlbp")
    binned = equal_width_bins(X, np.flatnonzero(np.ptp(X, axis=0)))
    columns, ga, greedy = (
        np.ascontiguousarray(binned.T),
        create("selector", "ga:features=400:random_state=0"),
        create("selector", "mrmr"),
    )
    peer = mRMR(400).fit(columns, y)
    *ours, theirs = race(lambda: ga.fit(X, y), lambda: greedy.fit(X, y), lambda: peer.fit(columns, y))
    yield faster("`ga`, 400 of 1,000 features", ours[0], "fast-select", theirs, 3)
    yield faster("`mrmr`, the same", ours[1], "fast-select", theirs)
    objective = objective_of(binned, y)
    peer_phi = objective.phi(peer.top_features_)
    yield Row("`ga`'s Φ", f"{ga.phi_:.4f}", f"fast-select, {peer_phi:.4f}", target="higher", met=ga.phi_ > peer_phi)

    population = [StockIndividual(random.sample(range(len(binned)), 400)) for _ in range(1000)]
    for individual in population:
        individual.fitness.values = (random.random(),)
    papers = [create("selector", f"ga:features=400:preset=paper:generations={count}") for count in (0, 3)]
    start, three, stock = race(
        *(lambda each=each: each.fit(X, y) for each in papers),
        lambda: stock_generation(population, *objective),
        rounds=2,
    )
    yield faster(
        "`ga:preset=paper`, a generation of 80,000", (three - start) / 3, "stock DEAP (80 × 1,000)", 80 * stock, 20
    )
    yield within(
        "the same, memory",
        fit_alone("selector", "ga:preset=paper:generations=3", "training_set('mdlbp')").megabytes,
        1000,
        "MB",
    )
    usage = fit_alone("selector", "ga", "training_set('mdlbp:radii=1,3,5,7')")
    yield within("`ga` on 10,000 features, whole process", usage.seconds, 60, "s")
    yield within("the same, memory", usage.megabytes, 2000, "MB")


def classifiers():
    X, y = histogram_classes(200, 10, 1000)
    ours, theirs = race(lambda: create("classifier", "svm").fit(X, y), lambda: tuned_svc().fit(X, y), rounds=1)
    yield faster("`svm`, C tuned, 200 classes × 10", ours, "GridSearchCV over SVC", theirs, 3)
    X, y = histogram_classes(24, 40, 1000)
    peers = {
        "linear-svm:C=1": ("LinearSVC", lambda: LinearSVC().fit(X, y).predict(X)),
        "lda:shrinkage=0.1": (
            "scikit-learn's LDA",
            lambda: LinearDiscriminantAnalysis("lsqr", 0.1).fit(X, y).predict(X),
        ),
        "knn": ("additive_chi2_kernel", lambda: additive_chi2_kernel(X).argmax(axis=1)),
    }
    for spec, (name, peer) in peers.items():
        ours, theirs = race(lambda: create("classifier", spec).fit(X, y).predict(X), peer, rounds=2)
        yield faster(f"`{spec}`, 24 classes × 40, fit and predict", ours, name, theirs)


def many_parts():
    usages = [fit_alone("classifier", "linear-svm", f"parts({count})") for count in (56_000, 112_000)]
    yield Row(
        "`linear-svm`, C tuned, 112,000 parts × 512",
        duration(usages[1].seconds),
        f"half as many, {duration(usages[0].seconds)}",
    )
    growth = usages[1].megabytes / usages[0].megabytes
    yield Row(
        "the same, memory",
        f"{usages[1].megabytes:,.0f} MB",
        f"half as many, {usages[0].megabytes:,.0f} MB",
        f"{growth:.2f}×",
        "≤ 2×",
        growth <= 2,
    )


def parts(count):
    return *histogram_classes(28, count // 28, 512), np.arange(count) % (count // 100)
