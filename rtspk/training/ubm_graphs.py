"""The graphs of the gmm-ubm scorer.

frames        features -> statistics, which add up over a turn
supervectors  statistics -> MAP-adapted means, and the adapted covariance of the whole
embedding     ... -> channel compensation -> a unit vector, which the graph calls the voiceprint
"""

import numpy as np
import onnx

from rtspk.audio import Array
from rtspk.features.runtime import Graph
from rtspk.scoring.gmm import as_product
from rtspk.training.graphs import build, parts

BLOCKS = ("means", "shape")
BLOCK_SHARES = (0.37, 0.63)  # of a cosine
SOFTNESS = 0.4  # posteriors are flattened, so that a short turn reaches more components
RELEVANCE = 1.0
SQUARINGS = 4


def frames_graph(projection: onnx.GraphProto, mixture: Array, adapted: int) -> Graph:
    """The mixture aligns frames by their first dimensions; the first `adapted` are gathered under it."""
    product = {name: SOFTNESS * value for name, value in as_product(mixture).items()}
    text = """
    frames (float[N, F] features) => (float[T] statistics) {
        coarse = Slice(projected, origin, aligned, columns)
        squares = Mul(coarse, coarse)
        expanded = Concat<axis=1>(squares, coarse)
        joint = Gemm(expanded, weights, offsets)
        posteriors = Softmax<axis=1>(joint)
        detail = Slice(projected, origin, adapted, columns)
        counted = Pad(detail, one_more_column, one)
        first_order = Gemm<transA=1>(posteriors, counted)
        directions = LpNormalization<axis=1>(projected)
        scatter = Gemm<transA=1>(directions, directions)
        first_flat = Reshape(first_order, flat)
        scatter_flat = Reshape(scatter, flat)
        statistics = Concat<axis=0>(first_flat, scatter_flat)
    }"""
    sizes = {"origin": [0], "columns": [1], "aligned": [mixture.shape[1] // 2], "adapted": [adapted]}
    return build(text, {**product, **sizes, "one_more_column": [0, 0, 0, 1], "one": 1.0, "flat": [-1]}, [projection])


def supervector_graph(weights: Array, means: Array, spreads: Array, d: int) -> Graph:
    """From the background's (C,) weights and (C, adapted) means and spreads."""
    count, adapted = means.shape
    rows, columns = np.triu_indices(d)
    # (I - 2 S)^16 is close to exp(-32 S): like a log, it tames the large eigenvalues, with four products.
    powers = "\n".join(f"power{n + 1} = MatMul(power{n}, power{n})" for n in range(SQUARINGS))
    text = f"""
    supervectors (float[T] statistics) => (float[1, A] means, float[1, B] shape) {{
        first_part, scatter_part = Split(statistics, part_sizes)
        table = Reshape(first_part, table_shape)
        sums, counts = Split<axis=1>(table, column_sizes)
        expected = Mul(counts, background_means)
        surplus = Sub(sums, expected)
        damped = Add(counts, relevance)
        shifts = Div(surplus, damped)
        scaled_shifts = Mul(shifts, shift_scales)
        frame_count = ReduceSum(counts)
        shares = Div(counts, frame_count)
        roots = Sqrt(shares)
        scaled_roots = Mul(roots, root_scale)
        adaptation = Concat<axis=1>(scaled_shifts, scaled_roots)
        means = Reshape(adaptation, row)
        square = Reshape(scatter_part, square_shape)
        step = Div(minus_two, frame_count)
        stepped = Mul(square, step)
        power0 = Add(identity, stepped)
        {powers}
        power_row = Reshape(power{SQUARINGS}, row)
        shape = GatherElements<axis=1>(power_row, triangle)
    }}"""
    constants = {
        "part_sizes": [count * (adapted + 1), d * d],
        "table_shape": [count, adapted + 1],
        "column_sizes": [adapted, 1],
        "background_means": means,
        "relevance": RELEVANCE,
        "shift_scales": np.sqrt(weights * count)[:, None] / spreads,
        "root_scale": 0.7 * count**0.5,
        "row": [1, -1],
        "square_shape": [d, d],
        "minus_two": -2.0,
        "identity": np.eye(d),
        "triangle": (rows * d + columns).astype(np.int32)[None],
    }
    return build(text, constants)


def _bytes(name: str, matrix: Array) -> tuple[dict[str, Array], Array]:
    """Each row as uint8, and its step. Bytes are a quarter of the memory traffic, which is what these products cost."""
    steps = np.abs(matrix).max(axis=1) / 127 + 1e-20
    rounded = np.round(matrix / steps[:, None] + 128).astype(np.uint8)
    return {name: rounded, "byte_zero": np.array(128, np.uint8)}, steps.astype(np.float32)


def _product(result: str, row: str, matrix: str) -> str:
    """result = row @ matrix, with both as uint8: signed weights would saturate on AVX2."""
    return f"""
        {result}_bytes, {result}_step, {result}_zero = DynamicQuantizeLinear({row})
        {result}_sums = MatMulInteger({result}_bytes, {matrix}, {result}_zero, byte_zero)
        {result}_floats = Cast<to=1>({result}_sums)
        {result} = Mul({result}_floats, {result}_step)"""


def embedding_graph(supervectors: Graph, centres: list[Array], nuisances: list[Array]) -> Graph:
    """Each block loses its nuisance part, x N' N, and is brought to its own length."""
    lines = []
    constants: dict[str, Array] = {}
    for block, share, centre, nuisance in zip(BLOCKS, BLOCK_SHARES, centres, nuisances, strict=True):
        packed, steps = _bytes(f"{block}_rows", nuisance)
        constants |= packed
        constants |= {
            f"{block}_centre": centre,
            f"{block}_steps": steps**2,
            f"{block}_length": np.array(share**0.5),
        }
        lines.append(f"""
        {block}_columns = Transpose({block}_rows)
        {block}_centred = Sub({block}, {block}_centre)
        {_product(f"{block}_along", f"{block}_centred", f"{block}_columns")}
        {block}_factors = Mul({block}_along, {block}_steps)
        {_product(f"{block}_nuisance", f"{block}_factors", f"{block}_rows")}
        {block}_clean = Sub({block}_centred, {block}_nuisance)
        {block}_unit = LpNormalization<axis=1>({block}_clean)
        {block}_part = Mul({block}_unit, {block}_length)""")
    text = f"""
    voiceprint (float[T] statistics) => (float[1, E] voiceprint) {{
        {"".join(lines)}
        voiceprint = Concat<axis=1>(means_part, shape_part)
    }}"""
    return build(text, constants, [parts(supervectors)])
