"""A policy as safetensors, which holds numbers and never code."""

from itertools import pairwise
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from carla_ast.adversary.network import Network
from carla_ast.adversary.policy import Policy
from carla_ast.adversary.senses import SENSES
from carla_ast.errors import InputError
from carla_ast.storage.atomic import replacing

POLICY_NAME = "policy.safetensors"


def save_policy(policy: Policy, path: Path) -> None:
    tensors: dict[str, np.ndarray] = {}
    for index, (weight, bias) in enumerate(policy.network.layers):
        tensors |= {f"layers.{index}.weight": weight, f"layers.{index}.bias": bias}
    with replacing(path) as draft:
        draft.write_bytes(save(tensors))


def load_policy(path: str | Path) -> Policy:
    """From its file, or from the run folder that holds it."""
    path = Path(path).expanduser()
    path = path / POLICY_NAME if path.is_dir() else path
    try:
        tensors = load_file(path)
        count = sum(name.endswith(".weight") for name in tensors)
        layers = [(tensors[f"layers.{index}.weight"], tensors[f"layers.{index}.bias"]) for index in range(count)]
        sizes = [SENSES, *(len(bias) for _, bias in layers)]
        if [weight.shape[::-1] for weight, _ in layers] != list(pairwise(sizes)) or sizes[-1] != 2:
            raise ValueError("its layers do not lead from an adversary's senses to its action")
        if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
            raise ValueError("it holds numbers that are not finite")
        return Policy(Network(layers))
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a policy: {error}") from None
