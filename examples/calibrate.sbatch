#!/bin/bash
#SBATCH --job-name=perfmodels
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --time=30
#
# Calibrates every node of the job, and then the network between them:
#
#     sbatch --nodes=16 examples/calibrate.sbatch
#     sbatch --nodes=16 examples/calibrate.sbatch --resume    # after a node died or the time ran out
#
# Add what your site needs, such as --partition and --gpus-per-node. The store must be on a shared file system.
export PERFMODELS_STORE=${PERFMODELS_STORE:-$SLURM_SUBMIT_DIR/perfmodels-store}
unset PERFMODELS_HOST # each node is stored under its own name

status=0
# One node's death must not end the others.
srun --kill-on-bad-exit=0 --cpu-bind=none perfmodel-calibrate gemm fft "$@" || status=$?
if [ "$SLURM_JOB_NUM_NODES" -gt 1 ]; then
    srun --kill-on-bad-exit=1 --mpi=pmix perfmodel-calibrate mpi "$@" || status=$?
fi
exit "$status"
