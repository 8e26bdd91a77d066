"""Builds all-MiniLM-L6-v2 with nestegg, embeds sentences, and compares with ONNX Runtime.

pip install -r requirements.txt "../..[onnx]"
python minilm.py "A cat sits on the mat." "A kitten rests on a rug."
"""

import argparse
import os
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Padding, Tokenizer, Truncation

import nestegg

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
TOKENS = 128
TOLERANCE = 1e-4
SENTENCES = [
    "A cat sits on the mat.",
    "A kitten is resting on a rug.",
    "The compiler fuses two loops into one.",
]

Floats = NDArray[np.float32]
# The token ids, the attention mask and the token types, by the names of the model's inputs.
Tokens = dict[str, NDArray[np.int64]]
# Gives a state for each token.
Model = Callable[[Tokens], Floats]


def tokenise(sentences: Sequence[str]) -> list[Tokens]:
    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
    tokenizer.truncation, tokenizer.padding = Truncation(TOKENS), Padding(length=TOKENS)
    return [
        {
            "input_ids": np.array([encoded.ids], np.int64),
            "attention_mask": np.array([encoded.attention_mask], np.int64),
            "token_type_ids": np.array([encoded.type_ids], np.int64),
        }
        for encoded in tokenizer.compile().encode_batch(sentences)
    ]


def with_nestegg(onnx_file: Path, threads: int) -> Model:
    sizes = {"input_ids": (1, TOKENS)}
    model = nestegg.compile(onnx_file, sizes=sizes, fast_math=True, threads=threads)
    return lambda tokens: model(**tokens)[0]


def with_onnx_runtime(onnx_file: Path, threads: int) -> Model:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(onnx_file, options, providers=["CPUExecutionProvider"])
    return lambda tokens: np.asarray(session.run(None, tokens)[0], np.float32)


def embed(model: Model, tokens: Tokens) -> Floats:
    """The mean state of the tokens that are not padding, scaled to length 1."""
    mean = model(tokens)[0][tokens["attention_mask"][0] == 1].mean(axis=0)
    return np.asarray(mean / np.linalg.norm(mean), np.float32)


def median_seconds(model: Model, tokens: Tokens, calls: int = 30) -> float:
    # Lets the other runtime's threads stop spinning.
    time.sleep(0.5)
    times = []
    for _ in range(calls):
        start = time.perf_counter()
        model(tokens)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", nargs="*", default=SENTENCES)
    parser.add_argument("--threads", type=int, default=os.cpu_count() or 1)
    arguments = parser.parse_args()
    try:
        onnx_file = Path(hf_hub_download(REPOSITORY, "onnx/model.onnx"))
        inputs = tokenise(arguments.sentences)
        ours = with_nestegg(onnx_file, arguments.threads)
    except (OSError, nestegg.Error) as error:
        parser.exit(2, f"error: {error}\n")
    theirs = with_onnx_runtime(onnx_file, arguments.threads)

    found, wanted = (np.stack([embed(model, x) for x in inputs]) for model in (ours, theirs))
    print("similarity to the first sentence")
    for sentence, similarity in zip(arguments.sentences, found @ found[0], strict=True):
        print(f"  {similarity:6.3f}  {sentence}")
    difference = float(np.abs(found - wanted).max())
    print(f"largest difference from ONNX Runtime's embeddings: {difference:.1e}")
    for name, model in (("nestegg", ours), ("ONNX Runtime", theirs)):
        print(f"{name}: {1000 * median_seconds(model, inputs[0]):.1f} ms for {TOKENS} tokens")
    return 0 if difference <= TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())
