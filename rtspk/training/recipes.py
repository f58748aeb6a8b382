"""Named sets of settings."""

from dataclasses import dataclass, fields, replace
from typing import Any

from rtspk.errors import SettingsError
from rtspk.features.bandwidth import NARROW_HZ, Bandwidth
from rtspk.features.settings import FrontEnd

CHOICES = {
    "backend": ("gmm", "vqhmm", "ubm"),
    "projection": ("none", "pca", "whitened-pca", "ica", "lda", "ordered"),
    "contrast": ("logcosh", "exp", "cube"),
}
LIMITS = {"components": (1, 1024), "states": (1, 32), "rate": (8000, 48000), "seed": (0, 2**32 - 1)}


@dataclass(frozen=True)
class Recipe:
    name: str
    front_end: FrontEnd
    backend: str
    projection: str
    dimensions: int
    components: int  # Gaussians, or centroids in all states together
    states: int = 1
    contrast: str = "cube"
    seed: int = 0

    def but(self, **changes: Any) -> "Recipe":
        """With some settings changed. A value of None changes nothing."""
        changes = {key: value for key, value in changes.items() if value is not None}
        own = {f.name for f in fields(self)}
        if unknown := changes.keys() - own - {"cms", "rate"}:
            raise SettingsError(f"no such setting: {', '.join(sorted(unknown))}")
        for key, value in changes.items():
            if key in CHOICES and value not in CHOICES[key]:
                raise SettingsError(f"unknown {key} '{value}'; choose from {', '.join(CHOICES[key])}")
            low, high = (1, self.front_end.width) if key == "dimensions" else LIMITS.get(key, (value, value))
            if not low <= value <= high:
                raise SettingsError(f"{key} must be from {low} to {high}, not {value}")
        if changes.get("projection") == "none":
            changes.setdefault("dimensions", self.front_end.width)
        front_end = replace(self.front_end, **{key: changes.pop(key) for key in changes.keys() - own})
        recipe = replace(self, front_end=front_end, **changes)
        if recipe.backend == "vqhmm" and recipe.components % recipe.states:
            raise SettingsError(f"{recipe.components} centroids cannot be shared among {recipe.states} states")
        return recipe

    def front_end_for(self, bandwidth: Bandwidth) -> FrontEnd:
        settings = self.front_end
        if bandwidth == "wide":
            return replace(settings, high_hz=min(settings.high_hz, 0.475 * settings.rate))
        filters = max(settings.filters * 5 // 8, settings.statics + 2)
        return replace(settings, low_hz=NARROW_HZ[0], high_hz=NARROW_HZ[1], filters=filters)


_RICH = FrontEnd(
    window_ms=32,
    step_ms=20,
    window="hann",
    remove_dc=False,
    preemphasis=0,
    filters=64,
    floor=3e-3,
    cepstra=39,
    derivatives=1,
    lifter=0,
    reach=1,
    cms=True,
)
RECIPES = {
    recipe.name: recipe
    for recipe in (
        Recipe("gmm-ubm", _RICH, "ubm", "ordered", 60, 48),
        Recipe("pca-gmm", FrontEnd(), "gmm", "pca", 14, 64),
        Recipe("ica-vqhmm", FrontEnd(log_energy=True, derivatives=0, cms=True), "vqhmm", "ica", 13, 32, 2),
    )
}
DEFAULT = "gmm-ubm"


def recipe_named(name: str) -> Recipe:
    if name not in RECIPES:
        raise SettingsError(f"unknown recipe '{name}'; choose from {', '.join(RECIPES)}")
    return RECIPES[name]
