"""The layers of a plain pre-norm transformer, added to an ONNX graph."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wordsight.towers.graph import Graph, Rows
from wordsight.towers.model import Layers
from wordsight.towers.weights import Linear


class Block(NamedTuple):
    """One layer's weights."""

    norm1: Linear
    query: Linear
    key: Linear
    value: Linear
    out: Linear
    norm2: Linear
    fc1: Linear
    fc2: Linear


class Transformer:
    def __init__(
        self, graph: Graph, layers: Layers, extend: Callable[[str], str] = lambda x: x
    ) -> None:
        """`extend` is given each layer's keys and then its values, and may add tokens to them."""
        self._graph, self._layers, self._extend = graph, layers, extend

    def patches(self, side: int, patch: int, layer: Linear, *, colours_last: bool = False) -> str:
        """Adds the graph's input: (n, 3, side, side) → (n, patches, width), in float32."""
        graph, grid = self._graph, side // patch
        x = graph.input("input", np.float32, ["n", 3, side, side])
        x = graph.op("Slice", x, [0, 0], [grid * patch] * 2, [2, 3])
        x = graph.op("Reshape", x, [0, 3, grid, patch, grid, patch])
        x = graph.op("Transpose", x, perm=[0, 2, 4, *([3, 5, 1] if colours_last else [1, 3, 5])])
        x = graph.op("Reshape", x, [0, grid**2, 3 * patch**2])
        kernel = layer.weight.reshape(len(layer.weight), -1)
        return graph.linear(Rows(x), Linear(kernel, layer.bias))

    def encode(
        self,
        x: str,
        block_of: Callable[[int], Block],
        *,
        only: int | None = None,
        causal: bool = False,
        exact_first: bool = False,
    ) -> str:
        """All the layers. If `only` one position is read, the last layer computes no other.

        `exact_first` keeps the first layer in float32. Pictures need that: with it in 8 bits, a
        drawing on a plain ground had ten times the error.
        """
        graph, count = self._graph, self._layers.num_hidden_layers
        for number in range(count):
            block, exact = block_of(number), exact_first and number == 0
            normed = self.norm(x, block.norm1)
            asking = tokens = graph.rows(normed, exact=exact)
            if number == count - 1 and only is not None:
                x, asking = graph.token(x, only), graph.rows(graph.token(normed, only))
                causal = False  # a text's last token reads all the others
            queries = graph.linear(asking, block.query)
            read = self.attend(queries, tokens, block.key, block.value, causal=causal)
            x = graph.op("Add", x, graph.linear(graph.rows(read, exact=exact), block.out))
            x = self.add_mlp(x, block.norm2, block.fc1, block.fc2, exact=exact)
        return x

    def norm(self, x: str, layer: Linear) -> str:
        return self._graph.norm(x, layer, self._layers.layer_norm_eps)

    def attend(
        self, queries: str, tokens: Rows, key: Linear, value: Linear, *, causal: bool = False
    ) -> str:
        return self._graph.op(
            "MultiHeadAttention",
            queries,
            # The keys' bias raises all of a query's scores equally, which softmax ignores.
            self._extend(self._graph.linear(tokens, Linear(key.weight))),
            self._extend(self._graph.linear(tokens, value)),
            num_heads=self._layers.num_attention_heads,
            unidirectional=int(causal),
        )

    def add_mlp(self, x: str, norm: Linear, fc1: Linear, fc2: Linear, *, exact: bool) -> str:
        graph = self._graph
        hidden = graph.linear(graph.rows(self.norm(x, norm), exact=exact), fc1)
        hidden = graph.gelu(hidden, self._layers.hidden_act)
        return graph.op(
            "Add", x, graph.linear(graph.rows(hidden, exact=exact, after_gelu=True), fc2)
        )
