"""Rewrites 3D-Speaker's CAM++ for short inputs, once, when a model is made (Wang et al., 2023).

As exported, its 52 dense layers are one-dimensional convolutions among some 1,500 small operators, most of which
only work out shapes. Here they are matrix products on (frames, channels), the large ones with 8-bit weights.
"""

from collections.abc import Iterator
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper, parser

from rtspk.audio import Array

POOLED_FRAMES = 100  # each layer's mask comes from the mean of all frames, plus that of each run of this many
LARGEST_WEIGHT = 63  # seven bits: with eight, the products saturate on x86 processors that lack VNNI


class Step(NamedTuple):
    """A convolution's (outputs, inputs, taps) weights or a batch norm's scales, with its offsets."""

    weights: Array
    offsets: Array
    node: onnx.NodeProto


def _steps(graph: onnx.GraphProto) -> Iterator[Step]:
    """The one-dimensional convolutions and the batch norms, in order."""
    values = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for node in graph.node:
        given = [values[name] for name in node.input if name in values]
        if node.op_type == "Identity" and given:
            values[node.output[0]] = given[0]
        elif node.op_type == "Constant":
            values[node.output[0]] = numpy_helper.to_array(node.attribute[0].t)
        elif node.op_type == "Conv" and given[0].ndim == 3:
            yield Step(given[0], given[1] if len(given) > 1 else np.zeros(len(given[0])), node)
        elif node.op_type == "BatchNormalization":
            scales = given[0] / np.sqrt(given[3] + _attribute(node, "epsilon", 1e-5))
            yield Step(scales, given[1] - scales * given[2], node)


def _attribute(node: onnx.NodeProto, name: str, default: Any) -> Any:
    return next((helper.get_attribute_value(a) for a in node.attribute if a.name == name), default)


class Builder:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.tensors: list[TensorProto] = []
        self._names = (f"t{n}" for n in count())

    def __call__(self, operator: str, *inputs: str | Array, domain: str = "", **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self.nodes.append(helper.make_node(operator, names, [output := next(self._names)], domain=domain, **attributes))
        return output

    def _constant(self, array: Array) -> str:
        single = array.astype(np.float32) if array.dtype.kind == "f" else array
        self.tensors.append(numpy_helper.from_array(np.ascontiguousarray(single), name := next(self._names)))
        return name

    def product(self, rows: str, step: Step) -> str:
        """Of rows that hold each tap's inputs in turn."""
        matrix = step.weights.transpose(2, 1, 0).reshape(-1, len(step.weights))
        scales = np.abs(matrix).max(axis=0) / LARGEST_WEIGHT + 1e-20
        rounded = np.round(matrix / scales).astype(np.int8)
        return self("DynamicQuantizeMatMul", rows, rounded, scales, "", step.offsets, domain="com.microsoft")

    def normalised(self, rows: str, norm: Step) -> str:
        return self("Relu", self("Add", self("Mul", rows, norm.weights), norm.offsets))

    def layer(self, rows: str, norm: Step, narrowing: Step, *rest: Step) -> str:
        """A time-delay layer, masked by its context."""
        (local,), (squeeze, excite) = ([s for s in rest if s.weights.shape[2] == taps] for taps in (3, 1))
        hidden = self("Relu", self.product(self.normalised(rows, norm), narrowing))
        squeezed = self("Relu", self.product(self("MatMul", "pooling", hidden), squeeze))
        masks = self("Sigmoid", self("Gemm", squeezed, excite.weights[..., 0].T, excite.offsets))
        taps = self(
            "Gather", self("Concat", hidden, f"zeros{len(narrowing.weights)}", axis=0), f"taps{_dilation(local)}"
        )
        return self("Mul", self.product(self("Flatten", taps), local), self("Gather", masks, "run"))


def _dilation(step: Step) -> int:
    return int(_attribute(step.node, "dilations", [1])[0])


# What every layer needs to know of the input's length: each frame's `run`, and the matrix that takes their means.
_LENGTHS = f"""lengths () => () {{
    zero = Constant<value = int64 {{0}}>()
    one = Constant<value = int64 {{1}}>()
    run_size = Constant<value = int64 {{{POOLED_FRAMES}}}>()
    last_axis = Constant<value = int64[1] {{1}}>()
    shape = Shape(first_rows)
    frames = Gather(shape, zero)
    frame = Range(zero, frames, one)
    frame_column = Unsqueeze(frame, last_axis)
    run = Div(frame, run_size)
    run_starts = Range(zero, frames, run_size)
    runs = Div(run_starts, run_size)
    run_column = Unsqueeze(runs, last_axis)
    is_in_run = Equal(run_column, run)
    in_run = Cast<to = 1>(is_in_run)
    run_frames = ReduceSum(in_run, last_axis)
    run_shares = Div(in_run, run_frames)
    frame_count = Cast<to = 1>(frames)
    whole_share = Reciprocal(frame_count)
    pooling = Add(run_shares, whole_share)
}}"""


def rewritten(original: bytes) -> bytes:
    """Raises ValueError or LookupError if the graph is not shaped as CAM++ is."""
    model, build = onnx.load_from_string(original), Builder()
    first, *steps = _steps(model.graph)
    starts = [n for n, step in enumerate(steps) if step.weights.ndim == 1]
    *groups, (norm, transit, dense), (last_norm,) = (
        steps[a:b] for a, b in zip(starts, [*starts[1:], None], strict=True)
    )

    ahead = list(model.graph.node)
    ahead = _needed(ahead[: ahead.index(first.node) + 1])
    rows = build("Transpose", build("Squeeze", build("Relu", first.node.output[0]), np.array([0])))
    build.nodes += [helper.make_node("Identity", [rows], ["first_rows"]), *parser.parse_graph(_LENGTHS).node]
    layers = [group for group in groups if len(group) > 2]
    for size in {len(layer[1].weights) for layer in layers}:
        build.tensors.append(numpy_helper.from_array(np.zeros((1, size), np.float32), f"zeros{size}"))
    for reach in {_dilation(step) for layer in layers for step in layer[2:]}:
        # A tap beyond either end reads the row of zeros, which comes last.
        taps = build("Clip", build("Add", "frame_column", np.array([-reach, 0, reach])), build("Neg", "one"), "frames")
        build.nodes.append(helper.make_node("Identity", [taps], [f"taps{reach}"]))
    for group in groups:
        if len(group) > 2:
            rows = build("Concat", rows, build.layer(rows, *group), axis=1)
        else:
            rows = build.product(build.normalised(rows, group[0]), group[1])
    rows = build("Relu", build.product(build.normalised(rows, norm), transit))
    mean = build("MatMul", build("Expand", "whole_share", build("Shape", build("Transpose", "frame_column"))), rows)
    squares = build("ReduceSum", build("Pow", build("Sub", rows, mean), np.array(2.0)), np.array([0]))
    spread = build("Sqrt", build("Div", squares, build("Sub", "frame_count", np.array(1.0))))
    matrix, offsets = dense.weights[..., 0].T * last_norm.weights, dense.offsets * last_norm.weights + last_norm.offsets
    embedding = build("Gemm", build("Concat", mean, spread, axis=1), matrix, offsets)

    used = {name for node in ahead for name in node.input}
    tensors = [*(tensor for tensor in model.graph.initializer if tensor.name in used), *build.tensors]
    output = helper.make_tensor_value_info(embedding, TensorProto.FLOAT, [1, len(offsets)])
    graph = helper.make_graph([*ahead, *build.nodes], "campplus", model.graph.input[:1], [output], tensors)
    result = helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", 13), helper.make_opsetid("com.microsoft", 1)], ir_version=8
    )
    result.metadata_props.extend(model.metadata_props)
    return bytes(result.SerializeToString())


def _needed(nodes: list[onnx.NodeProto]) -> list[onnx.NodeProto]:
    """Those that the last depends on."""
    wanted, kept = set(nodes[-1].output), []
    for node in reversed(nodes):
        if wanted.intersection(node.output):
            wanted.update(node.input)
            kept.append(node)
    return kept[::-1]
