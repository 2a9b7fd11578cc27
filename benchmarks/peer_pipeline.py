"""The main job as one would write it with scikit-image, joblib and scikit-learn. Takes an Outex suite's folder."""

import sys
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from PIL import Image
from skimage.feature import local_binary_pattern
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.svm import SVC


def describe(path):
    image, joint = np.asarray(Image.open(path)), 0
    for radius in (1, 3, 5):
        joint = 10 * joint + local_binary_pattern(image, 8, radius, "uniform")[5:-5, 5:-5].astype(int)
    return np.sqrt(np.bincount(joint.ravel(), minlength=1000) / joint.size)


def tuned_svc():
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    return GridSearchCV(SVC(kernel="linear"), {"C": np.logspace(-1.1, 3.1, 8)}, cv=folds, n_jobs=-1)


def side(suite, name):
    files, labels = np.loadtxt(suite / "000" / name, str, skiprows=1, unpack=True)
    return np.array(Parallel(n_jobs=-1)(delayed(describe)(suite / "images" / file) for file in files)), labels


if __name__ == "__main__":
    suite = Path(sys.argv[1])
    print(tuned_svc().fit(*side(suite, "train.txt")).score(*side(suite, "test.txt")))
