"""Measure the bundled CPU sample models anew on this machine: make samples."""

import os
import subprocess

from perfmodels.calibration import kernels
from perfmodels.common.notes import warn_user
from perfmodels.store.folder import Store
from report import ROOT, command

HOST = "sample-cpu"
STORE = ROOT / "sample_models"


def main() -> None:
    run_folders = Store(STORE, warn_user).run_folders(host=HOST)
    old = [(run_folder, run_folder.names()) for run_folder in run_folders]
    names = dict.fromkeys(found.traits.symbol for found in kernels.ALL if "cpu" in found.traits.devices)
    calibrate = command("calibrate", *names, "--host", HOST, "--store", STORE)
    subprocess.run(calibrate, check=True, stdout=subprocess.DEVNULL, env={**os.environ, "CUDA_VISIBLE_DEVICES": ""})
    # Only now, so that a failure leaves the old ones.
    for run_folder, run_names in old:
        run_folder.remove(run_names)


if __name__ == "__main__":
    main()
