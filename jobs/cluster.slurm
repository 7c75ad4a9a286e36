#!/usr/bin/env bash
#SBATCH --job-name=sylver
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=08:00:00
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
#
# A search on several nodes: the server and the coordinator on the first, and a worker on each.
# It stops cleanly before the time limit, and requeues itself if work remains.
#
#   sbatch jobs/cluster.slurm                                       the conjecture
#   sbatch --nodes=8 jobs/cluster.slurm --position 16,46 --whole-cone
#
# The arguments are options of `sylver search`, which always gets --resume. Settings, all optional,
# come from the environment; docs/cluster.md explains them.
set -euo pipefail
: "${SYLVER:=sylver}"                 # the program
: "${NATS_SERVER:=nats-server}"       # the server's program
: "${STORE:=sylver-store}"            # the store, on a file system that outlives the job
: "${NODE_STORAGE:=${SLURM_TMPDIR:-${TMPDIR:-/tmp}}}" # local to the first node, never NFS
: "${SERVER_HOST:=$(hostname)}"       # the first node's name on the network to use
: "${WORKER_OPTIONS:=}"               # such as "--memory 100G"
: "${MOST_REQUEUES:=100}"

[[ $# -gt 0 ]] || set -- --target 2,3
read -ra worker_options <<<"$WORKER_OPTIONS"
for program in "$SYLVER" "$NATS_SERVER"; do
    if ! command -v "$program" >/dev/null; then
        echo "error: cannot find $program; set SYLVER and NATS_SERVER to the programs' paths" >&2
        exit 2
    fi
done

scratch=$(mktemp -d "$NODE_STORAGE/sylver-$SLURM_JOB_ID.XXXXXX")
server='' workers='' coordinator='' is_time_up=false
clean_up() {
    # This asks the workers to leave, where a signal to srun would kill them.
    if [[ $workers ]] && scancel --signal=TERM "$SLURM_JOB_ID" 2>/dev/null; then
        for _ in {1..50}; do kill -0 "$workers" 2>/dev/null && sleep 0.1; done
    fi
    for process in $workers $server; do kill "$process" 2>/dev/null || true; done
    wait
    rm -rf "$scratch"
}
trap clean_up EXIT
trap 'is_time_up=true; [[ -z $coordinator ]] || kill -USR1 "$coordinator" 2>/dev/null || true' USR1
# A cancelled or preempted job stops cleanly too, and Slurm decides whether it runs again.
trap '[[ -z $coordinator ]] || kill "$coordinator" 2>/dev/null || true' TERM

# A new token for each run. It is never on a command line, where other users could read it.
SYLVER_TOKEN=t$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')
export SYLVER_TOKEN
unset SYLVER_CREDENTIALS
echo "authorization { token: \"$SYLVER_TOKEN\" }" >"$scratch/server.conf"
"$NATS_SERVER" --config "$scratch/server.conf" --addr "$SERVER_HOST" --port -1 \
    --jetstream --store_dir "$scratch" --ports_file_dir "$scratch" 2>"$scratch/server.log" &
server=$!
until port=$(grep -Eohs ':[0-9]+"' "$scratch"/*.ports | tr -dc '0-9\n' | sed -n 1p) && [[ $port ]]; do
    kill -0 "$server" 2>/dev/null || { cat "$scratch/server.log" >&2 && exit 2; }
    sleep 0.1 || true
done
url=nats://$SERVER_HOST:$port

# A worker that dies does not take the job with it: the others get its tasks.
srun --ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 --whole --export=ALL \
    --no-kill --kill-on-bad-exit=0 --wait=0 \
    "$SYLVER" worker --server "$url" --store "$STORE" --idle-exit 30m --quiet "${worker_options[@]}" &
workers=$!
"$SYLVER" search "$@" --store "$STORE" --resume --server "$url" --json >"$scratch/summary" &
coordinator=$!

while kill -0 "$coordinator" 2>/dev/null; do
    if $is_time_up; then
        kill -USR1 "$coordinator" 2>/dev/null || true
    elif ! kill -0 "$workers" 2>/dev/null || ! kill -0 "$server" 2>/dev/null; then
        kill "$coordinator" 2>/dev/null || true
        wait "$coordinator" || true
        echo "error: the server or all the workers have ended; the work so far is kept" >&2
        tail -n 5 "$scratch/server.log" >&2
        exit 2
    fi
    sleep 1 || true
done
wait "$coordinator"

"$SYLVER" status --store "$STORE"
stopped=$(tail -n 1 "$scratch/summary" | sed -n 's/.*"stopped":"\([a-z]*\)".*/\1/p')
echo "stopped: $stopped"
if [[ $stopped == time ]] || { [[ $stopped == signal ]] && $is_time_up; }; then
    if ((${SLURM_RESTART_COUNT:-0} < MOST_REQUEUES)); then
        clean_up
        trap - EXIT
        echo "work remains: requeueing job $SLURM_JOB_ID"
        scontrol requeue "$SLURM_JOB_ID"
    else
        echo "work remains, but the job has been requeued $MOST_REQUEUES times"
    fi
fi
