"""A pretrained vision transformer, which describes each patch of a picture by a token.

Only its configuration and its safetensors are read, so no code that comes with a model is run.
"""

import hashlib
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from swarmseg.core.errors import RunError
from swarmseg.core.files import read_json

_FULL_NAMES = {"dinov2-small": "facebook/dinov2-small"}
_CONFIG, _WEIGHTS = _FILES = "config.json", "model.safetensors"
# ImageNet's, with which DINOv2 was trained.
_MEAN, _DEVIATION = np.array([[123.675, 116.28, 103.53], [58.395, 57.12, 57.375]], np.float32)
_loading = Lock()  # transformers changes PyTorch's global state while it loads


class Network(NamedTuple):
    name: str  # the value of `embedding`
    weights: str  # the SHA-256 of its safetensors
    patch: int  # pixels along the side of a token

    @classmethod
    def find(cls, name: str) -> "Network":
        """Download the model if this machine lacks it. PyTorch is not imported yet."""
        if not (find_spec("torch") and find_spec("transformers")):
            raise RunError(
                f"`embedding={name}` needs PyTorch and transformers. In swarmseg's folder, run "
                "`pip install '.[learned]'`; docs/aerial.md shows a smaller install."
            )
        folder = _folder(name)
        try:
            patch = int(read_json(folder / _CONFIG)["patch_size"])
        except (KeyError, TypeError, ValueError):
            raise RunError(
                f"`embedding` takes a vision transformer, and the {_CONFIG} of {name} gives no "
                "`patch_size`."
            ) from None
        weights = folder / _WEIGHTS
        return cls(name, _checksum(weights, weights.stat().st_ctime_ns), patch)

    def describe(self, colours: np.ndarray, valid: np.ndarray) -> np.ndarray:
        """Return (rows, columns, n) tokens for (3, height, width) colours of whole patches."""
        import torch

        with _loading:
            model = _load(self.name, self.weights)
        pixels = (colours - _MEAN[:, None, None]) / _DEVIATION[:, None, None] * valid
        threads = torch.get_num_threads()
        torch.set_num_threads(1)  # windows run side by side, and rounding follows the threads
        try:
            with torch.inference_mode():
                batch = torch.from_numpy(pixels[None]).to(model.device)
                tokens = model(batch, interpolate_pos_encoding=True).last_hidden_state[0]
        finally:
            torch.set_num_threads(threads)
        rows, columns = (side // self.patch for side in valid.shape)
        # The tokens that stand for the whole picture come first.
        return tokens[-rows * columns :].reshape(rows, columns, -1).cpu().numpy()


def _folder(name: str) -> Path:
    """A model that was downloaded before is used as it is, so that its weights never change."""
    if Path(name).is_absolute():
        if not _is_complete(Path(name)):
            raise RunError(f"`embedding`: {name} is no folder with {_CONFIG} and {_WEIGHTS}.")
        return Path(name)
    from huggingface_hub import snapshot_download

    for is_local in (True, False):
        try:
            found = snapshot_download(
                _FULL_NAMES.get(name, name), allow_patterns=[*_FILES], local_files_only=is_local
            )
            if _is_complete(Path(found)):
                return Path(found)
            cause = "it lacks one of them"
        except Exception as error:  # the hub's own, and those of its HTTP library
            cause = str(error).partition("\n")[0].partition(". ")[0]
    raise RunError(
        f"Cannot get {_CONFIG} and {_WEIGHTS} of {name} from Hugging Face ({cause}). Check the "
        "name and the connection, or copy both files into a folder and give that as `embedding`."
    )


def _is_complete(folder: Path) -> bool:
    return all((folder / file).is_file() for file in _FILES)


@cache
def _checksum(path: Path, _version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def _load(name: str, weights: str) -> Any:
    import torch
    from transformers import AutoModel, logging

    if Network.find(name).weights != weights:
        raise RunError(f"A worker has other weights for {name} than the run began with.")
    logging.disable_progress_bar()
    try:
        # A configuration could otherwise name attention code on the hub.
        model = AutoModel.from_pretrained(
            _folder(name),
            use_safetensors=True,
            trust_remote_code=False,
            attn_implementation="sdpa",
            dtype=torch.float32,
        )
    except Exception as error:  # each kind of model and of damage has its own
        cause = str(error).partition("\n")[0]
        raise RunError(f"Cannot load {name} as `embedding`: {cause}") from None
    return model.to(torch.accelerator.current_accelerator(check_available=True) or "cpu").eval()
