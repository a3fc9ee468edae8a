import json
import pickle
from pathlib import Path

import numpy as np

from skdpp._runtime.storage import FORMAT_VERSION
from tests.stored import answers, fit_models, lists

if __name__ == "__main__":
    models = fit_models()
    folder = Path(__file__).parent / f"format-{FORMAT_VERSION}"
    folder.mkdir()  # To redo a format that is not yet released, delete its folder.
    for name, model in models.items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(model, protocol=4))
        if hasattr(model, "save"):
            model.save(folder / f"{name}.skdpp")
    np.savez(folder / "answers", **{n: answers(n, m) for n, m in models.items()})
    ranked = {n: lists(n, m) for n, m in models.items() if hasattr(m, "recommend")}
    (folder / "lists.json").write_text(json.dumps(ranked) + "\n")
