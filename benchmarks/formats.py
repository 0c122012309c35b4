"""Time reading and writing networks and evaluating rows, each at two sizes a factor of ten apart.

python benchmarks/formats.py
"""

import tempfile
import time
from itertools import pairwise
from pathlib import Path

import numpy as np

import verify
from verify.formats.network_json import network_text
from verify.formats.onnx.writer import onnx_bytes

SHAPES = [(784, 40, 10), (784, 400, 10)]
ROWS = [10_000, 100_000]
ROW_SHAPE = (30, 64, 32, 3)


def random_network(shape):
    rng = np.random.default_rng(0)
    pairs = [
        (rng.normal(size=(b, a)).astype("f4"), rng.normal(size=b).astype("f4")) for a, b in pairwise(shape)
    ]
    return verify.load(pairs, activation="relu")


def seconds(job):
    """The least processor time of three runs."""
    times = []
    for _ in range(3):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def measure(folder, shape, count):
    network, small = random_network(shape), random_network(ROW_SHAPE)
    onnx, json, csv = folder / "net.onnx", folder / "net.json", folder / "rows.csv"
    rows = np.random.default_rng(0).random((count, ROW_SHAPE[0]))
    np.savetxt(csv, rows, fmt="%.6f", delimiter=",")
    jobs = {
        "write ONNX": lambda: onnx.write_bytes(onnx_bytes(network)),
        "read ONNX": lambda: verify.load(onnx),
        "read ONNX, to rationals": lambda: [layer.weights for layer in verify.load(onnx).layers],
        "write JSON": lambda: json.write_text(network_text(network)),
        "read JSON": lambda: verify.load(json),
        "evaluate rows from CSV": lambda: verify.evaluate(small, csv),
        "evaluate rows in memory": lambda: verify.evaluate(small, rows),
    }
    return {name: seconds(job) for name, job in jobs.items()}


def main():
    with tempfile.TemporaryDirectory() as folder:
        usual, large = (measure(Path(folder), *size) for size in zip(SHAPES, ROWS))
    sizes = [f"{'-'.join(map(str, shape))} or {count:,} rows" for shape, count in zip(SHAPES, ROWS)]
    print(f"| Job | {sizes[0]} | {sizes[1]} | Ratio |\n| --- | --- | --- | --- |")
    for name in usual:
        print(f"| {name} | {usual[name]:.4f} s | {large[name]:.4f} s | {large[name] / usual[name]:.1f} |")


if __name__ == "__main__":
    main()
