"""The presets, in the shape of `study.toml`."""

from collections.abc import Callable, Mapping
from typing import Any

from ...core.errors import InputError, listing
from ...core.pipeline_table import METHOD, NONE
from ...methods.registry import plugins
from ...methods.stages import joining_stages, leading_stages

OWN_EMBEDDING = "own"
_QUICK = {
    "grid": {
        "preprocess": [
            "none/log",
            "none/deconvolution",
            "none/sctransform",
            "none/rank",
            "drimpute/deconvolution",
            "drimpute/sctransform",
        ],
        "reduce": ["pca", "umap", "tsne", "diffmap"],
        "method": ["leiden", "slingshot", "scshaper", "palantir", "dpt", "ddrtree", "wot"],
    }
}

# Durmaz & Scott 2022. All components of all genes keep every distance between cells.
_PAPER = {
    "clusters_from": "counts",
    "repeats": 1,  # each trains the VAE twice more
    "subsets": {"pooled": True},
    "grid": {
        "preprocess": [
            "none/deconvolution",
            "none/sctransform",
            "none/dca_nb",
            "none/dca_zinb",
            "scimpute/deconvolution",
            "scimpute/sctransform",
            "drimpute/deconvolution",
            "drimpute/sctransform",
        ],
        "reduce": ["umap", "paga_umap", "tsne", "diffmap", "vae"],
        "method": ["leiden", "toomanycells", "slingshot", "palantir", "ddrtree", "wot"],
    },
    "components": {"n_hvg": "all", "n_pcs": "all"},
    "components_for": {
        "umap": {"scale": True},
        "tsne": {"scale": True, "n_pcs": 50},
        "palantir": {"n_hvg": 2000, "n_pcs": 300, "variance_share": 0.85},
        "ddrtree": {"n_pcs": 50},
        "wot": {"center_cells": True},
    },
    "parameters": {"umap": {"n_neighbors": 30, "n_epochs": 800}, "tsne": {"init": "random"}},
}

# What a method's name alone means in a benchmark, where Smolander et al. 2022 gave it an embedding.
_THEIR_EMBEDDING = "none/log(n_hvg=all,n_pcs=50)/tsne(init=random,n_components=3)"
PUBLISHED_PIPELINES = {name: f"{_THEIR_EMBEDDING}/{name}" for name in ("scshaper", "princurve")}


def _full() -> dict[str, Any]:
    preprocess = [
        f"{impute}/{name}"
        for impute in (NONE, *plugins("impute"))
        for name, normalisation in plugins("normalize").items()
        if impute == NONE or not normalisation.spec.denoises
    ]
    methods = list(plugins(*leading_stages(METHOD)))
    reductions = [name for name in plugins("reduce") if name != OWN_EMBEDDING]
    joined = {stage: [NONE, *plugins(stage)] for stage in joining_stages()}
    return {"grid": {"preprocess": preprocess, "reduce": reductions, "method": methods, **joined}}


_PRESETS: dict[str, Callable[[], dict[str, Any]]] = {
    "quick": lambda: _QUICK,
    "paper": lambda: _PAPER,
    "full": _full,
}


def on_preset(given: Mapping[str, Any]) -> dict[str, Any]:
    """The user's settings, laid over their preset's."""
    name = str(given.get("preset", "quick")).lower()
    if name not in _PRESETS:
        raise InputError(
            f"There is no preset {given['preset']!r}. Choose from {listing(_PRESETS)}."
        )
    preset = dict(_PRESETS[name]())
    # A component setting of the user's holds for every plug-in, the preset's exceptions included.
    own = given["components"] if isinstance(given.get("components"), Mapping) else {}
    preset["components_for"] = {
        plugin: {key: value for key, value in settings.items() if key not in own}
        for plugin, settings in preset.get("components_for", {}).items()
    }
    return merged(preset, given) | {"preset": name}


def merged(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """Nested tables combined, with `over` winning."""
    combined = dict(base)
    for key, value in over.items():
        both_tables = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        combined[key] = merged(base[key], value) if both_tables else value
    return combined
