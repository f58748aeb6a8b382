"""Builds ONNX graphs from their text form."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper, parser

from rtspk.features.runtime import Graph

OPSET, IR_VERSION = 17, 8

# One product gives every component of every speaker: [x * x, x] @ weights + offsets.
_PRODUCT = """
    squares = Mul(projected, projected)
    expanded = Concat<axis=1>(squares, projected)
    joint = Gemm(expanded, weights, offsets)
    grouped = Reshape(joint, layout)
"""


def build(text: str, constants: Mapping[str, Any], before: Sequence[onnx.GraphProto] = ()) -> Graph:
    """The graph in `text`, after the nodes of `before`. Tensors are joined by name."""
    graph = parser.parse_graph(text)
    tensors = {tensor.name: tensor for part in before for tensor in part.initializer}
    for name, value in constants.items():
        array = np.asarray(value)
        tensors[name] = numpy_helper.from_array(array.astype(np.float32) if array.dtype == float else array, name)
    nodes = [node for part in (*before, graph) for node in part.node]
    whole = helper.make_graph(nodes, graph.name, graph.input, graph.output, list(tensors.values()))
    model = helper.make_model(
        whole, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION, producer_name="rtspk"
    )
    onnx.checker.check_model(model)
    return Graph(model.SerializeToString())


def parts(graph: Graph) -> onnx.GraphProto:
    return onnx.load_from_string(graph.onnx).graph


def projection_graph(projection: onnx.GraphProto) -> Graph:
    return build("projection (float[N, F] features) => (float[N, D] projected) {}", {}, [projection])


def gmm_graph(projection: onnx.GraphProto, components: int) -> Graph:
    # x - log_softmax(x) is the log-sum-exp, and many times faster in onnxruntime than ReduceLogSumExp.
    text = f"""
    gmm (float[N, F] features, float[P, M] weights, float[M] offsets) => (float[S] statistics) {{
        {_PRODUCT}
        log_posteriors = LogSoftmax<axis=2>(grouped)
        first = Gather<axis=2>(grouped, zero)
        first_share = Gather<axis=2>(log_posteriors, zero)
        log_likelihoods = Sub(first, first_share)
        statistics = ReduceSum<keepdims=0>(log_likelihoods, over_frames)
    }}"""
    return build(text, {"layout": [0, -1, components], "zero": 0, "over_frames": [0]}, [projection])


def vqhmm_graph(projection: onnx.GraphProto, states: int, centroids: int) -> Graph:
    text = f"""
    vqhmm (float[N, F] features, float[P, M] weights, float[M] offsets, float[S, Q, Q] transitions,
           float[S, Q] state) => (float[S] statistics, float[S, Q] next_state) {{
        {_PRODUCT}
        emissions = ReduceMax<axes=[3], keepdims=0>(grouped)
        paths = Scan<num_scan_inputs=1, body = step (float[S, Q] past, float[S, Q] emission) => (float[S, Q] now) {{
            leaving = Unsqueeze(past, last_axis)
            moves = Add(leaving, transitions)
            arriving = ReduceMax<axes=[1], keepdims=0>(moves)
            now = Add(arriving, emission)
        }}>(state, emissions)
        best = ReduceMax<axes=[1]>(paths)
        next_state = Sub(paths, best)
        statistics = Squeeze(best, last_axis)
    }}"""
    return build(text, {"layout": [0, -1, states, centroids], "last_axis": [-1]}, [projection])
