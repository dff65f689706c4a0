"""A lean OpenVINO graph for BERT, RoBERTa and MPNet models, built from their weights.

Its inputs are described in `network.lay_out`. Every node costs a short query about as much as
its arithmetic does, so whatever can be is folded into weights or computed once.
"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from sentence_transformers import CrossEncoder
from torch import Tensor
from torch.nn import Linear

from app.embedding.network import GRID_STEP
from app.embedding.vino import ops, ov

Role = Literal["attend", "mix", "widen", "narrow", "head"]
_FAMILIES = {"bert", "mpnet", "roberta", "xlm-roberta", "camembert"}


class UnsupportedModelError(Exception):
    """The model has a part that this graph cannot express."""


class Projection(NamedTuple):
    role: Role
    source: Linear  # The model's own layer that reads the same input.
    weight: Tensor
    bias: Tensor


# Gives the projection of x, and x again for the residual sum: going through the projection's
# rescaled copy of x lets that rescaling merge with the layer norm before it.
Project = Callable[[Any, Projection], tuple[Any, Any]]


def constant(value: Any) -> Any:
    return ops.constant(torch.as_tensor(value).detach().float().contiguous().numpy())


def project_exactly(x: Any, by: Projection) -> tuple[Any, Any]:
    return ops.add(ops.matmul(x, constant(by.weight), False, True), constant(by.bias[None])), x


def build_graph(model: Any, project: Project) -> Any:
    """The whole of a SentenceTransformer or a CrossEncoder, from tokens to one row a text."""
    config = getattr(getattr(model[0], "auto_model", None), "config", None)
    if config is None or config.model_type not in _FAMILIES or config.hidden_act != "gelu":
        raise UnsupportedModelError
    body, heads = model[0].auto_model.base_model, config.num_attention_heads
    ids, types, positions, cells = (ops.parameter([-1], np.int32) for _ in range(4))
    grid, mask = ops.parameter([-1, -1], np.int32), ops.parameter([-1, -1], np.float32)

    bias = ops.unsqueeze(
        ops.multiply(ops.subtract(mask, constant(1)), constant(1e9)), _ints([1, 2])
    )
    if config.model_type == "mpnet":
        bias = ops.add(bias, _distance_bias(body.encoder, grid, model.max_seq_length))
    # Where each cell finds its query, key and value for each head: (texts, heads, width) each.
    starts = ops.multiply(ops.unsqueeze(grid, _ints([1])), _ints(3 * heads))
    picks = [ops.add(starts, _ints(part)) for part in np.arange(3 * heads).reshape(3, 1, heads, 1)]

    x = _embed(body.embeddings, ids, types, positions)
    for layer in body.encoder.layer:
        attend, mix, norm = _attention_parts(layer.attention, config.hidden_size // heads)
        projected, x = project(x, attend)
        heard = _rows(_attend(projected, picks, bias, config), cells)
        x = _normalise(ops.add(x, project(heard, mix)[0]), norm)
        wide, x = project(x, _projection("widen", layer.intermediate.dense))
        narrow, _ = project(ops.gelu(wide, "erf"), _projection("narrow", layer.output.dense))
        x = _normalise(ops.add(x, narrow), layer.output.LayerNorm)

    if isinstance(model, CrossEncoder):
        result = _classify(model, _first_tokens(x, grid))
    else:
        result = _apply_modules(model, x, grid, mask)
    return ov.Model([result], [ids, types, positions, cells, grid, mask])


def _embed(tables: Any, ids: Any, types: Any, positions: Any) -> Any:
    first = getattr(tables, "padding_idx", -1) + 1
    places = constant(tables.position_embeddings.weight[first:])
    # The vocabulary is much of a model's size, and half precision loses nothing that shows.
    words = ops.convert(ops.constant(tables.word_embeddings.weight.half().numpy()), "f32")
    x = ops.add(_rows(words, ids), _rows(places, positions))
    if hasattr(tables, "token_type_embeddings"):
        x = ops.add(x, _rows(constant(tables.token_type_embeddings.weight), types))
    return _normalise(x, tables.LayerNorm)


def _distance_bias(encoder: Any, grid: Any, longest: int) -> Any:
    """MPNet's bias by the distance between tokens, computed once and cut to the grid's width."""
    table = encoder.compute_position_bias(torch.zeros(1, longest + GRID_STEP, 1))
    corner = _rows(ops.shape_of(grid, "i32"), _ints([1, 1]))
    return ops.slice(constant(table), _ints([0, 0]), corner, _ints([1, 1]), _ints([2, 3]))


def _attention_parts(block: Any, head_size: int) -> tuple[Projection, Projection, Any]:
    """Query (already scaled), key and value as one projection; the heads' mix; the norm."""
    if hasattr(block, "attn"):
        layers, mix, norm = (
            (block.attn.q, block.attn.k, block.attn.v),
            block.attn.o,
            block.LayerNorm,
        )
    else:
        layers = block.self.query, block.self.key, block.self.value
        mix, norm = block.output.dense, block.output.LayerNorm
    query, key, value = layers
    weight = torch.cat([query.weight / head_size**0.5, key.weight, value.weight])
    bias = torch.cat([query.bias / head_size**0.5, key.bias, value.bias])
    return Projection("attend", query, weight, bias), _projection("mix", mix), norm


def _attend(projected: Any, picks: list[Any], bias: Any, config: Any) -> Any:
    """From each token's query, key and value side by side, to a row for each cell of the grid."""
    size = config.hidden_size // config.num_attention_heads
    by_head = ops.reshape(projected, _ints([-1, size]), False)
    query, key, value = (_rows(by_head, pick) for pick in picks)
    shares = ops.softmax(ops.add(ops.matmul(query, key, False, True), bias), 3)
    heard = ops.transpose(ops.matmul(shares, value, False, False), _ints([0, 2, 1, 3]))
    return ops.reshape(heard, _ints([-1, config.hidden_size]), False)


def _apply_modules(model: Any, x: Any, grid: Any, mask: Any) -> Any:
    for module in list(model)[1:]:
        match type(module).__name__:
            case "Pooling":
                x = _pool(module.pooling_mode, x, grid, mask)
            case "Dense":
                x = _activate(_head(x, module.linear), module.activation_function)
            case "Normalize":
                x = ops.normalize_l2(x, _ints([1]), 1e-24, "max")
            case _:
                raise UnsupportedModelError
    return x


def _pool(mode: object, x: Any, grid: Any, mask: Any) -> Any:
    if mode == "cls":
        return _first_tokens(x, grid)
    if mode == "mean":
        shares = ops.divide(mask, ops.reduce_sum(mask, _ints([1]), True))
        mean = ops.matmul(ops.unsqueeze(shares, _ints([1])), _rows(x, grid), False, False)
        return ops.squeeze(mean, _ints([1]))
    raise UnsupportedModelError


def _classify(model: Any, x: Any) -> Any:
    whole = model[0].auto_model
    if isinstance(whole.classifier, Linear):
        hidden, last = whole.base_model.pooler.dense, whole.classifier
    else:
        hidden, last = whole.classifier.dense, whole.classifier.out_proj
    return _activate(_head(ops.tanh(_head(x, hidden)), last), model.activation_fn)


def _activate(x: Any, function: object) -> Any:
    match function:
        case torch.nn.Identity():
            return x
        case torch.nn.Tanh():
            return ops.tanh(x)
        case torch.nn.Sigmoid():
            return ops.sigmoid(x)
    raise UnsupportedModelError


def _projection(role: Role, layer: Any) -> Projection:
    bias = torch.zeros(layer.out_features) if layer.bias is None else layer.bias
    return Projection(role, layer, layer.weight, bias)


def _head(x: Any, layer: Linear) -> Any:
    return project_exactly(x, _projection("head", layer))[0]


def _normalise(x: Any, norm: Any) -> Any:
    x = ops.mvn(x, _ints([1]), True, norm.eps, "inside_sqrt")
    return ops.add(ops.multiply(x, constant(norm.weight[None])), constant(norm.bias[None]))


def _first_tokens(x: Any, grid: Any) -> Any:
    return _rows(x, ops.gather(grid, _ints(0), _ints(1)))


def _rows(table: Any, indices: Any) -> Any:
    return ops.gather(table, indices, _ints(0))


def _ints(value: Any) -> Any:
    return ops.constant(np.array(value, np.int32))
