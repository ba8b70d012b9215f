"""A policy as safetensors, which holds numbers and never code."""

from itertools import pairwise
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from carla_ast.adversary.aiming import AIMED_INPUTS, Aims
from carla_ast.adversary.network import Network
from carla_ast.adversary.observation import OBSERVATIONS
from carla_ast.adversary.policy import Policy
from carla_ast.errors import InputError
from carla_ast.judging.kinds import KINDS
from carla_ast.state import Array
from carla_ast.storage.commits import read_whole
from carla_ast.support.atomic import replacing

POLICY_NAME = "policy.safetensors"


def save_policy(policy: Policy, path: Path) -> None:
    tensors = _tensors("layers", policy.network)
    if policy.aims:
        tensors |= _tensors("chance", policy.aims.chance) | {"kinds": policy.aims.kinds}
    with replacing(path) as draft:
        draft.write_bytes(save(tensors))


def load_policy(path: str | Path) -> Policy:
    """From its file, or from the run folder that holds it."""
    path = Path(path).expanduser()
    return read_whole(path, lambda locate: _read_policy(locate(POLICY_NAME))) if path.is_dir() else _read_policy(path)


def _read_policy(path: Path) -> Policy:
    try:
        tensors = load_file(path)
        if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
            raise ValueError("it holds numbers that are not finite")
        if "kinds" not in tensors:
            return Policy(_network(tensors, "layers", OBSERVATIONS, 2))
        kinds = tensors["kinds"].astype(np.int64).ravel()
        if not (0 < len(kinds) <= KINDS and kinds.min() >= 0 and kinds.max() < KINDS):
            raise ValueError("it aims at kinds that do not exist")
        aims = Aims(kinds, _network(tensors, "chance", AIMED_INPUTS, 1))
        return Policy(_network(tensors, "layers", AIMED_INPUTS, 2), aims=aims)
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a policy: {error}") from None


def _tensors(prefix: str, network: Network) -> dict[str, Array]:
    return {
        f"{prefix}.{index}.{part}": array
        for index, layer in enumerate(network.layers)
        for part, array in zip(("weight", "bias"), layer, strict=True)
    }


def _network(tensors: dict[str, Array], prefix: str, inputs: int, outputs: int) -> Network:
    count = sum(name.startswith(prefix) and name.endswith(".weight") for name in tensors)
    layers = [(tensors[f"{prefix}.{index}.weight"], tensors[f"{prefix}.{index}.bias"]) for index in range(count)]
    sizes = [inputs, *(len(bias) for _, bias in layers)]
    if [weight.shape[::-1] for weight, _ in layers] != list(pairwise(sizes)) or sizes[-1] != outputs:
        raise ValueError(f"its {prefix} do not lead from {inputs} inputs to {outputs} outputs")
    return Network(layers)
