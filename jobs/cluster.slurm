#!/usr/bin/env bash
#SBATCH --job-name=sylver
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=08:00:00
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --no-kill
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
# NODE_STORAGE: a directory that is local on every node, never NFS. Each node has a default of its own.
: "${SERVER_HOST:=}"                  # the first node's address on the network to use
: "${WORKER_OPTIONS:=}"               # such as "--memory 100G"
: "${MOST_REQUEUES:=100}"
: "${JOINING_SECONDS:=60}"            # after this long, missing workers are reported

[[ $# -gt 0 ]] || set -- --target 2,3
for program in "$SYLVER" "$NATS_SERVER"; do
    if ! command -v "$program" >/dev/null; then
        echo "error: cannot find $program; set SYLVER and NATS_SERVER to the programs' paths" >&2
        exit 2
    fi
done

# On this node its own name may resolve to 127.0.1.1, which no other can reach. So the server listens
# on every address, unless one is given, and the workers get the one that Slurm uses.
listen=${SERVER_HOST:-0.0.0.0}
if [[ -z $SERVER_HOST ]]; then
    SERVER_HOST=$(scontrol show node "$SLURMD_NODENAME" | sed -n 's/.*NodeAddr=\([^ ]*\).*/\1/p')
fi

scratch=$(mktemp -d "${NODE_STORAGE:-${SLURM_TMPDIR:-${TMPDIR:-/tmp}}}/sylver-$SLURM_JOB_ID.XXXXXX")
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
"$NATS_SERVER" --config "$scratch/server.conf" --addr "$listen" --port -1 \
    --jetstream --store_dir "$scratch" --ports_file_dir "$scratch" 2>"$scratch/server.log" &
server=$!
until port=$(grep -Eohs ':[0-9]+"' "$scratch"/*.ports | tr -dc '0-9\n' | sed -n 1p) && [[ $port ]]; do
    kill -0 "$server" 2>/dev/null || { cat "$scratch/server.log" >&2 && exit 2; }
    sleep 0.1 || true
done
url=nats://$SERVER_HOST:$port

# A worker that dies does not take the job with it: the others get its tasks.
# Without --cpu-bind=none, it might get a single core of its node.
# shellcheck disable=SC2016,SC2086
srun --ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 --whole --cpu-bind=none --export=ALL \
    --no-kill --kill-on-bad-exit=0 --wait=0 \
    sh -c 'export TMPDIR="${NODE_STORAGE:-${SLURM_TMPDIR:-${TMPDIR:-/tmp}}}"
        case " $* " in *" --scratch"*) exec "$@" ;; *) exec "$@" --scratch "$TMPDIR" ;; esac' sh \
    "$SYLVER" worker --server "$url" --store "$STORE" --idle-exit 30m --quiet $WORKER_OPTIONS &
workers=$!
[[ " $* " == *" --scratch"* ]] || set -- "$@" --scratch "$scratch"
"$SYLVER" search "$@" --store "$STORE" --resume --server "$url" --json >"$scratch/summary" &
coordinator=$!

count_workers() {
    local joined
    joined=$("$SYLVER" status --store "$STORE" --json | grep -o '"state":"present"' | grep -c '' || true)
    ((joined >= SLURM_JOB_NUM_NODES)) ||
        echo "warning: only $joined of $SLURM_JOB_NUM_NODES nodes have a worker that reached $url;" \
            "if the others cannot, set SERVER_HOST" >&2
}

count_at=$((SECONDS + JOINING_SECONDS))
while kill -0 "$coordinator" 2>/dev/null; do
    if [[ $count_at ]] && ((SECONDS >= count_at)); then
        count_workers
        count_at=''
    fi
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
# A --time of the search's own ends the job for good.
if [[ $stopped == signal ]] && $is_time_up; then
    if ((${SLURM_RESTART_COUNT:-0} < MOST_REQUEUES)); then
        clean_up
        trap - EXIT
        echo "work remains: requeueing job $SLURM_JOB_ID"
        scontrol requeue "$SLURM_JOB_ID"
    else
        echo "work remains, but the job has been requeued $MOST_REQUEUES times"
    fi
fi
