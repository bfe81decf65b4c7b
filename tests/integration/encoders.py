"""python -m tests.integration.encoders

Makes an ONNX model of a BERT sentence encoder's safetensors, where only those can be had.
"""

import json
import shutil
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper, save
from safetensors.numpy import load_file

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
FOLDER = Path(__file__).parents[2] / ".cache" / MULTILINGUAL.partition("/")[2]


class _Graph:
    def __init__(self, weights):
        self.weights, self.nodes, self.constants = weights, [], []

    def __call__(self, operator, *inputs, **attributes):
        names = [it if isinstance(it, str) else self.constant(it) for it in inputs]
        self.nodes.append(helper.make_node(operator, names, [f"n{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def constant(self, value):
        self.constants.append(numpy_helper.from_array(np.asarray(value), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def dense(self, x, name):
        product = self("MatMul", x, self.weights[f"{name}.weight"].T)
        return self("Add", product, self.weights[f"{name}.bias"])

    def norm(self, x, name):
        scale, bias = (self.weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return self("LayerNormalization", x, scale, bias, epsilon=1e-12)


def _layer(g, x, name, heads, width):
    def by_head(part, order):
        split = g("Reshape", g.dense(x, f"{name}.attention.self.{part}"), [0, 0, heads, -1])
        return g("Transpose", split, perm=order)

    fit = g("MatMul", by_head("query", [0, 2, 1, 3]), by_head("key", [0, 2, 3, 1]))
    attention = g("Softmax", g("Mul", fit, np.float32((width / heads) ** -0.5)))
    mixed = g(
        "Transpose", g("MatMul", attention, by_head("value", [0, 2, 1, 3])), perm=[0, 2, 1, 3]
    )
    attended = g.dense(g("Reshape", mixed, [0, 0, width]), f"{name}.attention.output.dense")
    x = g.norm(g("Add", x, attended), f"{name}.attention.output")
    inner = g("Gelu", g.dense(x, f"{name}.intermediate.dense"))
    return g.norm(g("Add", x, g.dense(inner, f"{name}.output.dense")), f"{name}.output")


def converted(repository=MULTILINGUAL, folder=FOLDER):
    """A folder that `[embeddings] model` can name. It takes one text at a time."""
    from onnxruntime.quantization import quantize_dynamic

    if (folder / "tokenizer.json").exists():
        return folder
    config = json.loads(Path(hf_hub_download(repository, "config.json")).read_bytes())
    g = _Graph(load_file(hf_hub_download(repository, "model.safetensors")))
    words, places, types = (
        g.weights[f"embeddings.{name}_embeddings.weight"]
        for name in ("word", "position", "token_type")
    )
    used = g("Slice", places + types[0], [0], g("Shape", "input_ids", start=1))
    x = g.norm(g("Add", g("Gather", words, "input_ids"), used), "embeddings")
    for n in range(config["num_hidden_layers"]):
        x = _layer(g, x, f"encoder.layer.{n}", config["num_attention_heads"], words.shape[1])
    ids = helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "tokens"])
    states = helper.make_tensor_value_info(x, TensorProto.FLOAT, [1, "tokens", words.shape[1]])
    graph = helper.make_graph(g.nodes, "encoder", [ids], [states], g.constants)
    folder.mkdir(parents=True, exist_ok=True)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
    save(model, whole := folder / "whole.onnx")
    quantize_dynamic(whole, folder / "model_quantized.onnx", per_channel=True)
    whole.unlink()
    shutil.copy(hf_hub_download(repository, "tokenizer.json"), folder)
    return folder


if __name__ == "__main__":
    print(converted())
