"""Small ONNX graphs, and ONNX Runtime as the referee of what they compute. Stand-ins for PyTorch."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper


class Graph:
    """A model under construction. Each call, such as `graph.Gemm("x", weights)`, adds one node."""

    def __init__(self, shape, opset=17, dtype=np.float32):
        self.shape, self.opset, self.dtype = shape, opset, np.dtype(dtype)
        self.nodes, self.tensors, self.inputs = [], [], ["x"]

    def __getattr__(self, operator):
        def add(*operands, **attributes):
            name = f"{operator.lower()}{len(self.nodes)}"
            self.nodes.append(
                helper.make_node(operator, map(self._name, operands), [name], name, **attributes)
            )
            return name

        return add

    def _name(self, operand):
        if isinstance(operand, str):
            return operand
        values = np.asarray(operand)
        values = values.astype(self.dtype) if values.dtype.kind == "f" else values
        self.tensors.append(numpy_helper.from_array(values, f"c{len(self.tensors)}"))
        return self.tensors[-1].name

    def model(self, *outputs):
        element = helper.np_dtype_to_tensor_dtype(self.dtype)
        inputs = [helper.make_tensor_value_info(name, element, self.shape) for name in self.inputs]
        results = [onnx.ValueInfoProto(name=name) for name in outputs or self.nodes[-1].output]
        graph = helper.make_graph(self.nodes, "graph", inputs, results, self.tensors)
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("ai.onnx.ml", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8)

    def content(self, *outputs):
        return self.model(*outputs).SerializeToString()


def run_onnx(content, batch):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(content, options)
    [source] = session.get_inputs()
    dtype = {"tensor(float16)": "f2", "tensor(float)": "f4", "tensor(double)": "f8"}[source.type]
    return session.run(None, {source.name: np.asarray(batch, dtype)})[0]


def torch_module(name, children=(), library="torch.nn.modules", **fields):
    """A stand-in with the attributes of PyTorch's module of that name, since PyTorch is no dependency."""
    common = {"named_parameters": None, "_forward_hooks": {}, "_forward_pre_hooks": {}, "training": False}
    return type(name, (), common | fields | {"__module__": library, "__iter__": lambda _: iter(children)})()
