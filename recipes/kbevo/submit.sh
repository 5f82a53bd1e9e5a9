#!/bin/sh
# Runs `facthop train` on Slurm, in the Python environment that is active now. A requeued job resumes.
#
#     recipes/kbevo/submit.sh SITE.toml grpo recipes/kbevo/4b-grpo.toml --hardware recipes/kbevo/hardware/b200-4b.toml
set -eu
site=${1:?Give a site file, and then the arguments of facthop train.}
shift

if [ -z "${FACTHOP_SUBMITTED:-}" ]; then
    exec python - "$0" "$site" "$@" <<'PYTHON'
import os, sys, tomllib
with open(sys.argv[2], "rb") as file:
    options = [f"--{name}={value}" for name, value in tomllib.load(file).get("slurm", {}).items()]
os.environ["FACTHOP_SUBMITTED"] = "1"
os.execvp("sbatch", ["sbatch", "--ntasks-per-node=1", "--requeue", "--export=ALL", *options, *sys.argv[1:]])
PYTHON
fi

FACTHOP_LEADER=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
export FACTHOP_LEADER
# Each node expands these variables itself. accelerate refuses --multi_gpu for one process.
exec srun sh -c 'processes=$((SLURM_NNODES * SLURM_GPUS_ON_NODE)) several=
[ "$processes" -le 1 ] || several=--multi_gpu
exec accelerate launch $several --num_machines "$SLURM_NNODES" --machine_rank "$SLURM_NODEID" \
    --num_processes "$processes" --main_process_ip "$FACTHOP_LEADER" \
    --main_process_port "$((20000 + SLURM_JOB_ID % 10000))" -m facthop train "$@"' sh "$@" --site "$site"
