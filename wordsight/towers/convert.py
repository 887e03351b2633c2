"""The towers of CLIP and SigLIP as ONNX graphs. All four are plain pre-norm transformers."""

from pathlib import Path

import numpy as np

from wordsight.towers.graph import Graph, Linear, Rows
from wordsight.towers.model import TEXT_POSITIONS, JointModel, Layers
from wordsight.towers.weights import Weights


def write_text_tower(model: JointModel, graph: Graph, path: Path) -> None:
    """Rows of the token table, (n, tokens, hidden) → (n, width). The last token is the one read."""
    tower = _Tower(graph, model.weights, model.text)
    positions = model.weights[TEXT_POSITIONS]
    length = graph.op("Shape", "input", start=1, end=2)
    x = graph.op("Add", "input", graph.op("Slice", positions, [0], length))
    x = tower.encoder(x, "text_model", only=-1, causal=model.is_clip)
    x = tower.norm(x, "text_model.final_layer_norm")
    x = graph.linear(Rows(x), tower.linear(model.projection))
    graph.save(path, np.float32, ["n", "tokens", positions.shape[1]], graph.op("Flatten", x))


def write_picture_tower(model: JointModel, graph: Graph, path: Path) -> None:
    """Normalised pixels, (n, 3, side, side) → (n, width)."""
    assert model.spec.preprocessing
    weights, patch, side = model.weights, model.patch, model.spec.preprocessing.size[0]
    tower = _Tower(graph, weights, model.vision)
    grid = side // patch
    x = graph.op("Slice", "input", [0, 0], [grid * patch] * 2, [2, 3])
    x = graph.op("Reshape", x, [0, 3, grid, patch, grid, patch])
    # A patch is flattened in the order of the kernel, which in NaFlex has the colours last.
    order = [0, 2, 4, 3, 5, 1] if model.family == "siglip2" else [0, 2, 4, 1, 3, 5]
    x = graph.op("Reshape", graph.op("Transpose", x, perm=order), [0, grid**2, 3 * patch**2])
    kernel, bias = tower.linear("vision_model.embeddings.patch_embedding")
    x = graph.linear(Rows(x), Linear(kernel.reshape(len(kernel), -1), bias))
    positions = weights["vision_model.embeddings.position_embedding.weight"].copy()
    if model.is_clip:
        positions[0] += weights["vision_model.embeddings.class_embedding"]
        x = graph.op("Add", graph.op("Pad", x, [0, 1, 0, 0, 0, 0]), positions)
        x = tower.encoder(tower.norm(x, "vision_model.pre_layrnorm"), "vision_model", only=0)
        x = tower.norm(x, "vision_model.post_layernorm")
        x = graph.linear(Rows(x), tower.linear("visual_projection"))
    else:
        x = tower.encoder(graph.op("Add", x, positions), "vision_model")
        x = tower.attention_pool(tower.norm(x, "vision_model.post_layernorm"), "vision_model.head")
    graph.save(path, np.float32, ["n", 3, side, side], graph.op("Flatten", x))


class _Tower:
    """A transformer's parts. Each `name` is that of a module in transformers."""

    def __init__(self, graph: Graph, weights: Weights, layers: Layers) -> None:
        self._graph, self._weights, self._layers = graph, weights, layers

    def linear(self, name: str) -> Linear:
        return Linear(self._weights[f"{name}.weight"], self._weights.get(f"{name}.bias"))

    def norm(self, x: str, name: str) -> str:
        gain, bias = self.linear(name)
        return self._graph.op(
            "LayerNormalization", x, gain, bias, epsilon=self._layers.layer_norm_eps
        )

    def encoder(self, x: str, name: str, *, only: int | None = None, causal: bool = False) -> str:
        """All the layers. Where `only` one position is read, the last layer computes no other."""
        graph, count = self._graph, self._layers.num_hidden_layers
        for number in range(count):
            layer = f"{name}.encoder.layers.{number}"
            query, key, value, out = (
                self.linear(f"{layer}.self_attn.{part}_proj") for part in ("q", "k", "v", "out")
            )
            normed = self.norm(x, f"{layer}.layer_norm1")
            asking = tokens = graph.rows(normed)
            if number == count - 1 and only is not None:
                x, asking = graph.token(x, only), graph.rows(graph.token(normed, only))
                causal = False  # a text's last token reads all the others
            read = self._attend(graph.linear(asking, query), tokens, key, value, causal=causal)
            x = graph.op("Add", x, graph.linear(graph.rows(read), out))
            x = self._add_mlp(x, f"{layer}.layer_norm2", f"{layer}.mlp")
        return x

    def attention_pool(self, x: str, name: str) -> str:
        """SigLIP's head, in which one learnt query reads all the patches."""
        graph, weights = self._graph, self._weights
        matrices = np.split(weights[f"{name}.attention.in_proj_weight"], 3)
        biases = np.split(weights[f"{name}.attention.in_proj_bias"], 3)
        query = weights[f"{name}.probe"] @ matrices[0].T + biases[0]
        shape = graph.op("Concat", graph.op("Shape", x, end=1), [1, 1], axis=0)
        key, value = map(Linear, matrices[1:], biases[1:])
        read = self._attend(graph.op("Expand", query, shape), graph.rows(x), key, value)
        x = graph.linear(Rows(read), self.linear(f"{name}.attention.out_proj"))
        return self._add_mlp(x, f"{name}.layernorm", f"{name}.mlp")

    def _attend(
        self, queries: str, tokens: Rows, key: Linear, value: Linear, *, causal: bool = False
    ) -> str:
        return self._graph.op(
            "MultiHeadAttention",
            queries,
            # The keys' bias raises all of a query's scores equally, which softmax ignores.
            self._graph.linear(tokens, Linear(key.weight)),
            self._graph.linear(tokens, value),
            num_heads=self._layers.num_attention_heads,
            unidirectional=int(causal),
        )

    def _add_mlp(self, x: str, norm: str, name: str) -> str:
        graph = self._graph
        hidden = graph.linear(graph.rows(self.norm(x, norm)), self.linear(f"{name}.fc1"))
        active = graph.rows(graph.gelu(hidden, self._layers.hidden_act), after_gelu=True)
        return graph.op("Add", x, graph.linear(active, self.linear(f"{name}.fc2")))
