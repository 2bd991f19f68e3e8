"""Finds LightGBM's faster histogram layout on a short run: `layout.py lightgbm OPTIONS JOB.json`.

Both give the same model. Left to choose, LightGBM builds both and times them, which would count
against it in time and memory. Prints one line: `{"layout": NAME OF THE FLAG}`.
"""

import json
import sys
import time
from importlib import import_module

from worker import Job, lightgbm_params, read_training_data


def main(package: str, options_json: str, job_path: str) -> None:
    """Only the rounds are scaled up to a full run, as a layout is built once."""
    job, peer = Job.read(job_path), import_module(package)
    params = lightgbm_params(job) | json.loads(options_json)
    x, y = read_training_data(job)
    data = peer.Dataset(x, y, params=params, categorical_feature=job.categorical).construct()
    rounds = max(job.params.rounds // 20, 1)

    def projected_seconds(layout: str) -> float:
        start = time.perf_counter()
        booster = peer.Booster(params | {layout: True}, data)
        built = time.perf_counter()
        for _ in range(rounds):
            booster.update()
        return built - start + (time.perf_counter() - built) * job.params.rounds / rounds

    # In LightGBM 4.7, quantised row-wise training on sampled columns crashes or grows bad trees.
    unsound = params.get("use_quantized_grad") and job.params.colsample_bytree < 1
    layouts = ["force_col_wise"] if unsound else ["force_col_wise", "force_row_wise"]
    print(json.dumps({"layout": min(layouts, key=projected_seconds)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
