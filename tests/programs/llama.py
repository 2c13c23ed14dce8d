"""llama.cpp's server on a small model with seeded weights, checked against its own CPU back end."""

import functools
import json
import os
import socket
import statistics
import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path
from typing import Any

import gguf
import numpy as np

from driver import PATIENCE, Driver, Run, Workload, output_of, require

WIDTH, INNER, LAYERS, HEADS, KEY_HEADS, VOCABULARY = 512, 1536, 4, 8, 4, 2048
PROMPT, GENERATED = 128, 16


def write_model(path: Path) -> None:
    random = np.random.default_rng(1)
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(256)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(INNER)
    writer.add_block_count(LAYERS)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(KEY_HEADS)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("llama")
    special = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    writer.add_token_list(special + [f"w{index}" for index in range(len(special), VOCABULARY)])
    keys = WIDTH // HEADS * KEY_HEADS
    layer = {
        "attn_q": (WIDTH, WIDTH),
        "attn_k": (keys, WIDTH),
        "attn_v": (keys, WIDTH),
        "attn_output": (WIDTH, WIDTH),
        "ffn_gate": (INNER, WIDTH),
        "ffn_up": (INNER, WIDTH),
        "ffn_down": (WIDTH, INNER),
    }
    shapes = {f"blk.{index}.{name}": shape for index in range(LAYERS) for name, shape in layer.items()}
    for name, shape in {"token_embd": (VOCABULARY, WIDTH), "output": (VOCABULARY, WIDTH), **shapes}.items():
        writer.add_tensor(f"{name}.weight", random.normal(0, shape[1] ** -0.5, shape).astype(np.float16))
    for name in ["output", *(f"blk.{index}.{part}" for index in range(LAYERS) for part in ("attn", "ffn"))]:
        writer.add_tensor(f"{name}_norm.weight", np.ones(WIDTH, np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@functools.cache
def model_folder() -> tempfile.TemporaryDirectory[str]:
    folder = tempfile.TemporaryDirectory()
    write_model(Path(folder.name, "halves.gguf"))
    output_of(["llama-quantize", f"{folder.name}/halves.gguf", f"{folder.name}/model.gguf", "Q4_K_M"])
    return folder


def complete(port: int, probabilities: int) -> Any:
    """The server's answer to the prompt. The bias makes every back end generate the same tokens."""
    body = {
        "prompt": [300 + index * 7 for index in range(PROMPT)],
        "n_predict": GENERATED,
        "cache_prompt": False,
        "logit_bias": [[1000, 100]],
        "n_probs": probabilities,
    }
    request = urllib.request.Request(f"http://127.0.0.1:{port}/completion", json.dumps(body).encode())
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=PATIENCE) as response:
        return json.load(response)


def serve(device: str, environment: dict[str, str], log: Path) -> tuple[list[float], list[list[float]]]:
    """The milliseconds a token of the prompt and of generation, and the log-probabilities at each generated token."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = ["llama-server", "--model", f"{model_folder().name}/model.gguf", "--port", str(port), "--device", device]
    command += ["--gpu-layers", "99", "--parallel", "1", "--fit", "off", "--no-warmup", "--verbosity", "4"]
    command += ["--threads", str(len(os.sched_getaffinity(0)))]
    with log.open("w") as file, subprocess.Popen(command, env=environment, stdout=file, stderr=file) as server:
        try:
            deadline = time.monotonic() + PATIENCE
            while "server is listening" not in (said := log.read_text(errors="replace")):
                require(server.poll() is None and time.monotonic() < deadline, f"no server: {said[-300:]}")
                time.sleep(0.1)
            # This first request also has the pipelines compiled.
            tokens = complete(port, VOCABULARY)["completion_probabilities"]
            timings, end = [], time.monotonic() + 2
            while time.monotonic() < end:
                timings.append(complete(port, 0)["timings"])
        finally:
            server.kill()
    times = [statistics.median(each[f"{part}_per_token_ms"] for each in timings) for part in ("prompt", "predicted")]
    by_id = (sorted(token["top_logprobs"], key=lambda entry: entry["id"]) for token in tokens)
    return times, [[entry["logprob"] for entry in entries] for entries in by_id]


@functools.cache
def on_the_cpu() -> tuple[list[float], list[list[float]]]:
    return serve("none", dict(os.environ), Path(model_folder().name, "log"))


def run(driver: Driver, folder: Path) -> Run:
    # llama.cpp passes over a device of the CPU type unless it is listed.
    times, logits = serve("Vulkan0", driver.environment(folder) | {"GGML_VK_VISIBLE_DEVICES": "0"}, folder / "log")
    require(f"Vulkan0 ({driver.device})" in (folder / "log").read_text(errors="replace"), "it ran on another device")
    expected = np.array(on_the_cpu()[1])
    error = ((logits - expected).var(axis=1) / expected.var(axis=1)).max()
    require(error < 0.01, f"the logits have a normalised squared error of {error:.3f}")
    return Run(times)


WORKLOADS = [Workload("llama", ["llama-prompt", "llama-generate"], run, lambda: on_the_cpu()[0])]
