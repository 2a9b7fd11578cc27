"""anomalib's PatchCore on a folder in MVTec AD's layout, on one thread. It prints its times and AUROCs as JSON.

Run it with the Python of an environment that has anomalib, which cannot share texframe's.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import torch
from anomalib.models.image.patchcore.torch_model import PatchcoreModel
from PIL import Image
from sklearn.metrics import roc_auc_score

SIDE, BATCH = 256, 8
CORESET = 0.02  # anomalib's default of 0.1 would take five times as long to choose, and to search
MEAN, DEVIATION = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


def batches(paths):
    for first in range(0, len(paths), BATCH):
        pictures = [Image.open(path).convert("RGB") for path in paths[first : first + BATCH]]
        pixels = np.stack([picture.resize((SIDE, SIDE), Image.Resampling.BILINEAR) for picture in pictures])
        yield torch.from_numpy((pixels / np.float32(255) - MEAN) / DEVIATION).permute(0, 3, 1, 2)


def truth_of(root, path):
    if path.parent.name == "good":
        return np.zeros(Image.open(path).size[::-1], bool)
    return np.asarray(Image.open(root / "ground_truth" / path.parent.name / f"{path.stem}_mask.png").convert("L")) > 0


def main(root):
    torch.set_num_threads(1)
    torch.manual_seed(0)
    good, tested = sorted(root.glob("train/good/*")), sorted(root.glob("test/*/*"))
    started = time.process_time()
    model = PatchcoreModel(["layer2", "layer3"], "wide_resnet50_2").train()
    model.feature_extractor.eval()
    for batch in batches(good):
        model(batch)
    model.subsample_embedding(CORESET)
    learned = time.process_time()
    found = [model.eval()(batch) for batch in batches(tested)]
    finished = time.process_time()
    scores = torch.cat([each.pred_score for each in found]).numpy()
    maps, truths = (
        torch.cat([each.anomaly_map for each in found])[:, 0].numpy(),
        [truth_of(root, path) for path in tested],
    )
    pixels = [
        np.ravel(Image.fromarray(heat).resize(truth.shape[::-1], Image.Resampling.BILINEAR))
        for heat, truth in zip(maps, truths, strict=True)
    ]
    figures = {
        "learn": learned - started,
        "find": (finished - learned) / len(tested),
        "image_auroc": roc_auc_score([path.parent.name != "good" for path in tested], scores),
        "pixel_auroc": roc_auc_score(np.concatenate([truth.ravel() for truth in truths]), np.concatenate(pixels)),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    with torch.no_grad():
        main(Path(sys.argv[1]))
