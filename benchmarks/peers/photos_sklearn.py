"""A loop over scikit-learn's KMeans, with its default single start, on a folder of photos.

photos_sklearn.py FOLDER OUT_FOLDER K
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.cluster import KMeans

target = Path(sys.argv[2])
target.mkdir(exist_ok=True)
for path in sorted(Path(sys.argv[1]).iterdir()):
    photo = np.asarray(Image.open(path))
    pixels = photo.reshape(-1, photo.shape[2]).astype(np.float32)
    labels = KMeans(int(sys.argv[3]), random_state=0).fit_predict(pixels).astype(np.uint8) + 1
    Image.fromarray(labels.reshape(photo.shape[:2])).save(
        target / f"{path.name}.tif", compression="tiff_adobe_deflate"
    )
