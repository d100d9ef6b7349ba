"""A folder that keeps the trials of a search, so that it can go on after an interruption."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import jax
import numpy as np

from pyrecon.api.model_file import StoredModel, read_model, write_model
from pyrecon.errors import InputError
from pyrecon.learning.examples import Split
from pyrecon.learning.twin_trial import Course, Trial


class FolderJournal:
    """One file a trial, in the format of the models."""

    def __init__(self, folder: str | os.PathLike[str], split: Split, *options: object) -> None:
        self._folder = Path(folder).expanduser()
        try:
            self._folder.mkdir(exist_ok=True)
        except OSError as error:
            raise InputError(
                f"{folder}: cannot hold the checkpoint ({error.strerror}); choose another folder"
            ) from error
        digest = hashlib.sha256(repr((split.whole.lattice, split.training_end, split.validation_end, options)).encode())
        for field in (*split.whole.coarse, *split.whole.fine):
            digest.update(np.ascontiguousarray(field).data)
        self._run = digest.hexdigest()

    def _path(self, index: int) -> Path:
        return self._folder / f"trial-{index + 1}.model"

    def recall(self, course: Course, trials: Sequence[Trial]) -> None:
        for index, trial in enumerate(trials):
            if not self._path(index).exists():
                continue
            stored = read_model(self._path(index))
            if stored.settings.get("run") != self._run:
                raise InputError(f"{self._folder}: this checkpoint is of other data or options; choose another folder")
            vars(trial).update(stored.settings["trial"], setting=trial.setting)
            if stored.arrays:
                structure = jax.tree.structure(course.first_state(trial.setting))
                trial.state = jax.device_put(jax.tree.unflatten(structure, list(stored.arrays.values())))

    def record(self, index: int, trial: Trial) -> None:
        arrays = {str(place): np.asarray(array) for place, array in enumerate(jax.tree.leaves(trial.state))}
        settings = {"run": self._run, "trial": asdict(replace(trial, state=None))}
        write_model(self._path(index), StoredModel("trial", arrays, settings), overwrite=True)
