"""Keras files, read as data: their layers are rewritten as an ONNX graph, and none of their code is run."""
