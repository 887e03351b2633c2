"""The towers of CLIP and SigLIP as ONNX graphs. Names of weights are those of transformers."""

from functools import partial

import numpy as np

from wordsight.towers.graph import Graph, Rows
from wordsight.towers.model import TEXT_POSITIONS, JointModel
from wordsight.towers.transformer import Block, Transformer
from wordsight.towers.weights import Linear, Weights

_ATTENTION = [f"self_attn.{part}_proj" for part in ("q", "k", "v", "out")]
_BLOCK = ["layer_norm1", *_ATTENTION, "layer_norm2", "mlp.fc1", "mlp.fc2"]


def write_text_tower(model: JointModel, graph: Graph) -> None:
    """Embedded tokens, (n, tokens, hidden) → (n, width), read from the last token.

    "mix" and "offset" estimate the keys and values of positions that the input leaves out. The
    further outputs are the computed keys and values, from which those two can be fitted.
    """
    weights, hidden = model.weights, model.weights.shape(TEXT_POSITIONS)[1]
    count = 2 * model.text.num_hidden_layers
    x = graph.input("input", np.float32, ["n", "tokens", hidden])
    mix = graph.input("mix", np.float32, [count, "others", "tokens"])
    offset = graph.input("offset", np.float32, [count, "others", hidden])
    computed: list[str] = []

    def with_others(states: str) -> str:
        own_mix, own_offset = (graph.op("Gather", each, len(computed)) for each in (mix, offset))
        computed.append(states)
        others = graph.op("Add", graph.op("MatMul", own_mix, states), own_offset)
        return graph.op("Concat", states, others, axis=1)

    tower = Transformer(graph, model.text, with_others)
    x = tower.encode(x, partial(_block, weights, "text_model"), only=-1, causal=model.is_clip)
    x = tower.norm(x, weights.linear("text_model.final_layer_norm"))
    graph.output(graph.linear(Rows(x), weights.linear(model.projection)), *computed)


def write_picture_tower(model: JointModel, graph: Graph) -> None:
    """Normalised pixels, (n, 3, side, side) → (n, width)."""
    weights, tower = model.weights, Transformer(graph, model.vision)
    blocks = partial(_block, weights, "vision_model")
    kernel = weights.linear("vision_model.embeddings.patch_embedding")
    positions = weights["vision_model.embeddings.position_embedding.weight"]
    last_norm = weights.linear("vision_model.post_layernorm")
    x = tower.patches(model.side, model.patch, kernel, colours_last=model.family == "siglip2")
    if model.is_clip:
        x = graph.prepend(weights["vision_model.embeddings.class_embedding"], x)
        x = tower.norm(graph.op("Add", x, positions), weights.linear("vision_model.pre_layrnorm"))
        x = tower.norm(tower.encode(x, blocks, only=0, exact_first=True), last_norm)
        x = graph.linear(Rows(x), weights.linear("visual_projection"))
    else:
        x = tower.encode(graph.op("Add", x, positions), blocks, exact_first=True)
        x = _attention_pool(graph, tower, weights, tower.norm(x, last_norm))
    graph.output(x)


def _block(weights: Weights, tower: str, number: int) -> Block:
    return Block(*(weights.linear(f"{tower}.encoder.layers.{number}.{part}") for part in _BLOCK))


def _attention_pool(graph: Graph, tower: Transformer, weights: Weights, x: str) -> str:
    """SigLIP's head, in which one learnt query reads all the patches."""
    head = "vision_model.head"
    matrices = np.split(weights[f"{head}.attention.in_proj_weight"], 3)
    biases = np.split(weights[f"{head}.attention.in_proj_bias"], 3)
    queries = graph.for_each(weights[f"{head}.probe"] @ matrices[0].T + biases[0], x)
    key, value = map(Linear, matrices[1:], biases[1:])
    read = tower.attend(queries, graph.rows(x), key, value)
    x = graph.linear(Rows(read), weights.linear(f"{head}.attention.out_proj"))
    mlp = (weights.linear(f"{head}.{part}") for part in ("layernorm", "mlp.fc1", "mlp.fc2"))
    return tower.add_mlp(x, *mlp, exact=True)
