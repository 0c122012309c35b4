"""A Keras model in memory, through the file that it saves."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from verify.formats.agreement import FLOAT32_TOLERANCE, check_agreement, sample_table, split_like
from verify.formats.keras.reader import parse_keras
from verify.formats.live.objects import running
from verify.networks.network import Network


def from_keras(model: Any) -> Network:
    with TemporaryDirectory() as folder, running("Keras can't save the model"):
        model.save(path := Path(folder, "model.keras"))
        content = path.read_bytes()
    network = parse_keras(content)
    columns, rows = sample_table(network)
    with running("Keras can't run the model on rows of numbers"):
        parts = split_like(columns, [tuple(each.shape[1:]) for each in model.inputs])
        theirs = np.asarray(model.predict_on_batch(parts if len(parts) > 1 else parts[0]))
    check_agreement(network, rows, theirs, "Keras", tolerance=FLOAT32_TOLERANCE)
    return network
