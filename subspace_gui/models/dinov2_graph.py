"""DINOv2-small as an ONNX graph with 8-bit weights, built from its published safetensors."""

import cv2
import numpy as np
import safetensors.numpy
from onnx import NodeProto, TensorProto, helper, numpy_helper

PATCH = 14
WIDTH = 384
_HEADS = 6
_LAYERS = 12
# Without the VNNI instructions, x86 saturates sums of full-range 8-bit products.
_LARGEST_WEIGHT = 63


class _Graph:
    def __init__(self, weights: dict[str, np.ndarray], quantise: bool) -> None:
        self.weights, self._quantise = weights, quantise
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def op(self, kind: str, *inputs: str | np.ndarray, **attributes: object) -> str:
        return self.op_with_outputs(kind, 1, *inputs, **attributes)[0]

    def op_with_outputs(
        self, kind: str, count: int, *inputs: str | np.ndarray, **attributes: object
    ) -> list[str]:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        outputs = [f"{kind}_{len(self.nodes)}_{n}" for n in range(count)]
        self.nodes.append(helper.make_node(kind, names, outputs, **attributes))  # type: ignore[arg-type]
        return outputs

    def _constant(self, values: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(values, f"constant_{len(self.constants)}"))
        return self.constants[-1].name

    def pair(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def norm(self, tokens: str, name: str) -> str:
        return self.op("LayerNormalization", tokens, *self.pair(name), epsilon=1e-6)

    def linear(self, tokens: str, weight: np.ndarray, bias: np.ndarray) -> str:
        if not self._quantise:
            return self.op("Add", self.op("MatMul", tokens, weight.T), bias)
        scale = np.maximum(np.abs(weight).max(axis=1), 1e-12) / np.float32(_LARGEST_WEIGHT)
        levels = np.round(weight.T / scale).astype(np.int8)
        zeros = np.zeros(len(scale), np.int8)
        kind, domain = "DynamicQuantizeMatMul", "com.microsoft"
        return self.op(kind, tokens, levels, scale, zeros, bias, domain=domain)


def build(safetensors_file: bytes, side: int, *, quantise: bool = True) -> bytes:
    """From normalised RGB (1, 3, side, side) to the final class token (1, WIDTH)."""
    graph = _Graph(safetensors.numpy.load(safetensors_file), quantise)
    tokens = _embed(graph, side // PATCH)
    for layer in range(_LAYERS):
        tokens = _block(graph, tokens, f"encoder.layer.{layer}")
    output = graph.norm(graph.op("Gather", tokens, np.array([0]), axis=0), "layernorm")
    inputs = [helper.make_tensor_value_info("pixels", TensorProto.FLOAT, [1, 3, side, side])]
    outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, [1, WIDTH])]
    return helper.make_model(
        helper.make_graph(graph.nodes, "dinov2-small", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)],
        ir_version=9,
    ).SerializeToString()


def _embed(graph: _Graph, patches: int) -> str:
    projection = graph.pair("embeddings.patch_embeddings.projection")
    maps = graph.op("Conv", "pixels", *projection, strides=[PATCH, PATCH])
    rows = graph.op("Transpose", graph.op("Reshape", maps, np.array([WIDTH, -1])))
    tokens = graph.op("Concat", graph.weights["embeddings.cls_token"][0], rows, axis=0)
    # The positions were learned for a larger grid.
    positions = graph.weights["embeddings.position_embeddings"][0]
    learned = positions[1:].T.reshape(WIDTH, *[round((len(positions) - 1) ** 0.5)] * 2)
    grids = [
        cv2.resize(grid, (patches, patches), interpolation=cv2.INTER_CUBIC) for grid in learned
    ]
    return graph.op("Add", tokens, np.vstack([positions[:1], np.reshape(grids, (WIDTH, -1)).T]))


def _block(graph: _Graph, tokens: str, name: str) -> str:
    def scaled(layer: str, scale_name: str) -> tuple[np.ndarray, np.ndarray]:
        (weight, bias), scale = graph.pair(layer), graph.weights[f"{name}.{scale_name}.lambda1"]
        return weight * scale[:, None], bias * scale

    head_width = WIDTH // _HEADS
    parts = [graph.pair(f"{name}.attention.attention.{part}") for part in ("query", "key", "value")]
    parts[0] = parts[0][0] * head_width**-0.5, parts[0][1] * head_width**-0.5
    weight, bias = (np.concatenate(each) for each in zip(*parts, strict=True))
    mixed = graph.linear(graph.norm(tokens, f"{name}.norm1"), weight, bias)
    heads = graph.op("Reshape", mixed, np.array([-1, 3 * _HEADS, head_width]))
    heads = graph.op("Transpose", heads, perm=[1, 0, 2])
    query, key, value = graph.op_with_outputs("Split", 3, heads, num_outputs=3)
    scores = graph.op("MatMul", query, graph.op("Transpose", key, perm=[0, 2, 1]))
    attended = graph.op("MatMul", graph.op("Softmax", scores), value)
    joined = graph.op(
        "Reshape", graph.op("Transpose", attended, perm=[1, 0, 2]), np.array([-1, WIDTH])
    )
    update = graph.linear(joined, *scaled(f"{name}.attention.output.dense", "layer_scale1"))
    tokens = graph.op("Add", tokens, update)

    hidden = graph.linear(graph.norm(tokens, f"{name}.norm2"), *graph.pair(f"{name}.mlp.fc1"))
    update = graph.linear(graph.op("Gelu", hidden), *scaled(f"{name}.mlp.fc2", "layer_scale2"))
    return graph.op("Add", tokens, update)
