from functools import cache

import numpy as np
import pytest

from rtspk import Model
from rtspk.features.runtime import Graph
from rtspk.model.campplus import rewritten
from rtspk.model.networks import quickened
from rtspk.scoring.embedding import unit
from rtspk.training.graphs import build
from tests.support import tiny_network


@cache
def exported():
    """A small network with random weights, in the operators that PyTorch exports CAM++ with."""
    rng, lines = np.random.default_rng(0), []
    constants = {"time": [2], "zero": [0], "run": [1.0, 1.0, 100.0], "unit": 1.0}

    def conv(source, outputs, inputs, taps=1, reach=1, stride=1):
        name = f"c{len(lines)}"
        constants[f"{name}w"], constants[f"{name}b"] = (
            rng.normal(0, (inputs * taps) ** -0.5, (outputs, inputs, taps)),
            rng.normal(0, 0.1, outputs),
        )
        pad = reach * (taps // 2)
        lines.append(
            f"{name} = Conv<dilations=[{reach}], pads=[{pad}, {pad}], strides=[{stride}]>({source}, {name}w, {name}b)"
        )
        return name

    def op(kind, *sources):
        lines.append(f"{(name := f'o{len(lines)}')} = {kind}({', '.join(sources)})")
        return name

    def norm(source, size):
        values = rng.normal(1, 0.6, size), rng.normal(0, 0.3, size), rng.normal(0, 0.3, size), rng.uniform(0.5, 2, size)
        constants.update(named := {f"n{len(lines)}_{n}": value for n, value in enumerate(values)})
        return op("BatchNormalization", source, *named)

    rows, size = op("Relu", conv(op("Transpose<perm=[0, 2, 1]>", "x"), 24, 80, 5, stride=2)), 24
    for reach in (1, 2):
        for _ in range(2):
            hidden = op("Relu", conv(op("Relu", norm(rows, size)), 16, size))
            local = conv(hidden, 8, 16, 3, reach)
            pooled = op("AveragePool<kernel_shape=[100], strides=[100], ceil_mode=1>", hidden)
            modes = 'nearest_mode="floor", coordinate_transformation_mode="asymmetric"'
            spread = f"s{len(lines)}"
            lines.append(f"{spread} = Resize<{modes}>({pooled}, , run)")
            context = op(
                "Add",
                op("ReduceMean<axes=[2]>", hidden),
                op("Slice", spread, "zero", op("Shape<start=2>", hidden), "time"),
            )
            mask = op("Sigmoid", conv(op("Relu", conv(context, 12, 16)), 8, 12))
            rows, size = op("Concat<axis=1>", rows, op("Mul", local, mask)), size + 8
        rows, size = conv(op("Relu", norm(rows, size)), size // 2, size), size // 2
    mean = op("ReduceMean<axes=[2]>", rows := op("Relu", rows))
    steps, frames = op("Sub", rows, mean), op("Cast<to=1>", op("Shape<start=2>", rows))
    deviation = op("Sqrt", op("Div", op("ReduceSumSquare<axes=[2]>", steps), op("Sub", frames, "unit")))
    last = norm(op("Squeeze", conv(op("Concat<axis=1>", mean, deviation), 32, 2 * size), "time"), 32)
    text = "\n".join([*lines, f"embedding = Identity({last})"])
    return build(f"small (float[N, T, 80] x) => (float[N, 32] embedding) {{{text}}}", constants)


@pytest.mark.parametrize("frames", [9, 130, 200, 431])
def test_the_rewritten_network_gives_the_same_embedding_at_any_length(frames):
    rng, quick = np.random.default_rng(frames), Graph(rewritten(exported().onnx))
    first, second = (
        rng.normal(0, np.linspace(0.2, loud, frames)[:, None], (1, frames, 80)).astype("f") for loud in (3, 1)
    )
    theirs, ours = (
        np.array([g.session.run(None, {"x": x})[0][0] for x in (first, second)]) for g in (exported(), quick)
    )
    assert np.vecdot(unit(theirs), unit(ours)).min() > 0.999
    assert unit(theirs[0] - theirs[1]).dot(unit(ours[0] - ours[1])) > 0.99  # and not only what every input gives


def test_a_network_of_another_shape_runs_as_it_is(tmp_path):
    graph = Graph(tiny_network(tmp_path / "tiny.onnx").read_bytes())
    assert quickened(graph, Model.bundled().stages["light"]) is graph
