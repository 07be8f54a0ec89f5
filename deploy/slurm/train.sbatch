#!/bin/bash
# Trains a job on every task of a Slurm allocation. See docs/machines.md.
#
#   sbatch --nodes=4 --cpus-per-task=16 train.sbatch JOB.toml RUN_DIR [flags of lockstep coordinator]
#
# LOCKSTEP is the binary (default: lockstep, on PATH). LOCKSTEP_REQUEUES bounds how often the job requeues itself (default: 5).
#
# shellcheck disable=SC2317 # srun calls the functions
#SBATCH --job-name=lockstep
#SBATCH --cpus-per-task=4
#SBATCH --no-kill
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@120
set -u

fail() { echo "train.sbatch: $1" >&2; exit 2; }
alive() { kill -0 "$1" 2>/dev/null; }

# task is what every task runs. Task 0 has the coordinator beside its worker.
task() {
	trap : TERM # to outlive the coordinator, and record its status
	if [ "$SLURM_PROCID" != 0 ]; then
		work
		return
	fi
	[ "$SLURMD_NODENAME" = "$batch_node" ] || fail "task 0 is on $SLURMD_NODENAME, and must be on $batch_node with the batch shell"
	echo $$ >"$meeting/task"
	# Without this worker there may be none, and the coordinator would wait for ever.
	{ work || { sleep 5 && kill "$(<"$meeting/coordinator")" 2>/dev/null; }; } >/dev/null &
	host=$(node_address)
	coordinate "$@" | relay
	echo "${PIPESTATUS[0]}" >"$meeting/status"
}

# node_address prints the name or the address under which Slurm knows this node.
node_address() { scontrol show node "$SLURMD_NODENAME" | grep -oP 'NodeAddr=\K\S+' || echo "$HOSTNAME"; }

# is_loopback_name is true for a name that leads other nodes here, but this node to loopback, as in Debian's /etc/hosts.
is_loopback_name() {
	[[ ! $1 =~ ^([0-9.]+|.*:.*|localhost)$ ]] && getent ahosts "$1" | grep -qE '^(127\.|::1 )'
}

# coordinate listens on a free port of this node's address, or of every interface where only the other nodes can tell that.
coordinate() {
	if is_loopback_name "$host"; then host=0.0.0.0; fi
	[[ $host != *:* ]] || host=[$host]
	echo "$BASHPID" >"$meeting/coordinator"
	exec "$LOCKSTEP" coordinator --listen "$host:0" "$@" --json
}

# relay publishes the coordinator's address, and logs its events but for the steps.
relay() {
	trap '' TERM
	while read -r event; do
		echo "$event"
		if [[ $event =~ \"address\":\"([^\"]+) ]]; then
			address=${BASH_REMATCH[1]}
			# On every interface the coordinator can only guess its address, so workers try the name too.
			if is_loopback_name "$host"; then address+=,$host:${address##*:}; fi
			echo "$address" >"$meeting/address"
			break
		fi
	done
	grep --line-buffered -v '"event":"step"'
}

# work waits for the address, and runs a worker, up to three times if it is killed.
work() {
	until [ -s "$meeting/address" ]; do
		# Listing the folder also makes NFS look again.
		ls "$meeting" &>/dev/null && [ ! -e "$meeting/status" ] || return 0
		sleep 0.2
	done
	for _ in 1 2 3; do
		"$LOCKSTEP" worker --join "$(<"$meeting/address")" --name "$SLURMD_NODENAME-task$SLURM_PROCID" \
			--threads "$SLURM_CPUS_PER_TASK" --log-level warn && return
		[ $? = 137 ] || break
	done
	return 1
}

[[ $# -ge 2 && $1 != -* && $2 != -* && -n ${SLURM_JOB_ID-} ]] || fail "usage: sbatch [OPTIONS] train.sbatch JOB.toml RUN_DIR [FLAGS]"
LOCKSTEP=$(command -v "${LOCKSTEP:-lockstep}") || fail "cannot find lockstep: put it on PATH, or set LOCKSTEP to its path"
job=$1 run=$(realpath -m "$2") batch_node=$SLURMD_NODENAME
shift 2

# A new run's folder must be empty, so our files go beside it.
private=$run.slurm
{ mkdir -p "$private" && chmod 700 "$private"; } || fail "cannot make the private folder $private"
# Each start meets in a new folder, so none reads the address of an earlier one.
meeting=$(mktemp -d "$private/$SLURM_JOB_ID.XXXXXX") || exit 2
trap 'rm -rf "$meeting"' EXIT
if [ -z "${LOCKSTEP_SECRET-}${LOCKSTEP_SECRET_FILE-}" ]; then
	export LOCKSTEP_SECRET_FILE=$private/secret
	(umask 077 && "$LOCKSTEP" secret >"$meeting/secret") || fail "cannot make a secret in $private"
	ln "$meeting/secret" "$LOCKSTEP_SECRET_FILE" 2>/dev/null # An existing one stays.
fi

signal=
trap 'signal=TERM' TERM
trap 'signal=${signal:-USR1}' USR1
export LOCKSTEP meeting batch_node SLURM_CPUS_PER_TASK=${SLURM_CPUS_PER_TASK:-1}
export -f fail task node_address is_loopback_name coordinate relay work # The other nodes have no copy of this script.
srun --no-kill --kill-on-bad-exit=0 --wait=0 --export=ALL --cpus-per-task="$SLURM_CPUS_PER_TASK" \
	bash -c 'task "$@"' task "$job" --run "$run" "$@" &
srun=$!

# Watch task 0, since srun outlasts it for as long as any worker or lost node does.
until [ -s "$meeting/task" ] || ! alive $srun; do sleep 0.2; done
[ -s "$meeting/task" ] || fail "srun did not start task 0"
stopping=
while alive "$(<"$meeting/task")"; do
	# The coordinator alone is told, and once: it needs its workers for the checkpoint.
	if [[ $signal && ! $stopping && -s $meeting/coordinator ]]; then
		stopping=1
		kill "$(<"$meeting/coordinator")" 2>/dev/null
	fi
	sleep 0.2
done
status=$(cat "$meeting/status" 2>/dev/null) || status=137
timeout 2 tail --pid=$srun -s 0.1 -f /dev/null # for the last lines of the log
kill -KILL -- "-$(<"$meeting/task")" 2>/dev/null  # Without cgroups, Slurm loses what outlives its task.

case $status/$signal in
137/ | 137/USR1 | 143/USR1) # killed, or near the time limit, and not cancelled
	if [ "${SLURM_RESTART_COUNT:-0}" -lt "${LOCKSTEP_REQUEUES:-5}" ]; then
		echo "train.sbatch: the coordinator stopped with status $status; requeueing" >&2
		scontrol requeue "$SLURM_JOB_ID"
	fi
	;;
esac
exit "$status"
