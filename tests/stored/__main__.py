import pickle
from pathlib import Path

import numpy as np

from skdpp._runtime.storage import FORMAT_VERSION
from tests.stored import answers, fit_models

if __name__ == "__main__":
    folder = Path(__file__).parent / f"format-{FORMAT_VERSION}"
    folder.mkdir()
    models = fit_models()
    for name, model in models.items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(model, protocol=4))
    np.savez(folder / "answers", **{name: answers(m) for name, m in models.items()})
