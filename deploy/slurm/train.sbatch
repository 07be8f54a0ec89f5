#!/bin/bash
# Trains a job on every task of a Slurm allocation. See docs/guides/run-on-slurm.md.
#
#   sbatch --nodes=4 --cpus-per-task=16 train.sbatch JOB.toml RUN_DIR [flags of lockstep coordinator]
#
# LOCKSTEP is the binary (default: lockstep, on PATH). LOCKSTEP_REQUEUES bounds how often the job requeues itself (default: 5).
# LOCKSTEP_STANDBY=0 does without the standby on the second node.
#
# The nodes talk through files in the folder $meeting. A ROLE, "coordinator" or "standby", has ROLE.pid while it runs,
# ROLE.address once it can be joined, ROLE.led once it has led, and ROLE.status once it has ended.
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
ended() { [ -s "$meeting/$1.status" ]; }

# task is what every task runs: a worker, beside which task 0 has the coordinator, and the second node's first task the standby.
task() {
	trap 'signal=TERM' TERM # to outlive the coordinator, and record its status
	if [ "$SLURM_PROCID" = 0 ]; then
		[ "$SLURMD_NODENAME" = "$batch_node" ] || fail "task 0 is on $SLURMD_NODENAME, and must be on $batch_node with the batch shell"
		echo $$ >"$meeting/task"
		work_beside coordinator &
		host=$(node_address)
		if is_loopback_name "$host"; then listen=0.0.0.0; elif [[ $host == *:* ]]; then listen=[$host]; else listen=$host; fi
		coordinate coordinator --listen "$listen:0" "$@"
	elif [[ $has_standby && $SLURM_NODEID/$SLURM_LOCALID == 1/0 ]]; then
		[ ! -w "$log" ] || exec &>>"$log" # What goes through srun is lost with the first node.
		work_beside standby &
		stand_by "$@" &
		deputize
	else
		work
		return
	fi
	wait # The worker may still be needed, and without cgroups Slurm loses what outlives its task.
}

# node_address prints the name or the address under which Slurm knows this node.
node_address() { scontrol show node "$SLURMD_NODENAME" | grep -oP 'NodeAddr=\K\S+' || echo "$HOSTNAME"; }

# is_loopback_name is true for a name that leads other nodes here, but this node to loopback, as in Debian's /etc/hosts.
is_loopback_name() {
	[[ ! $1 =~ ^([0-9.]+|.*:.*|localhost)$ ]] && getent ahosts "$1" | grep -qE '^(127\.|::1 )'
}

# coordinate ROLE FLAGS runs the coordinator or the standby to its end.
coordinate() {
	{ echo "$BASHPID" >"$meeting/$1.pid" && exec "$LOCKSTEP" coordinator "${@:2}" --json; } | relay "$1"
	echo "${PIPESTATUS[0]}" >"$meeting/$1.status"
}

# stop ROLE sends SIGTERM, and only once, so that a checkpoint can be saved.
stop() { ! ended "$1" && [ -s "$meeting/$1.pid" ] && kill "$(<"$meeting/$1.pid")" 2>/dev/null && rm "$meeting/$1.pid"; }

# relay ROLE publishes the address, and logs the events but for the steps, and for the end of a run that the other has led.
relay() {
	trap '' TERM
	while read -r event; do
		[[ $1 == standby && $event == *'"event":"done"'* ]] || echo "$event"
		if [[ $event =~ \"address\":\"([^\"]+) ]]; then
			address=${BASH_REMATCH[1]}
			# On every interface the coordinator can only guess its address, so workers try the name too.
			[ "${listen-}" != 0.0.0.0 ] || address+=,$host:${address##*:}
			echo "$address" >"$meeting/$1.address"
		fi
		if [[ $event == *'"event":"listening"'* ]]; then
			touch "$meeting/$1.led"
			break
		fi
	done
	grep --line-buffered -v '"event":"step"'
}

# await_address is false if the run ends or is to stop before there is one.
await_address() {
	until [ -s "$meeting/coordinator.address" ]; do
		# Listing the folder also makes NFS look again.
		ls "$meeting" &>/dev/null && ! ended coordinator && [ ! -e "$meeting/stop" ] || return 1
		sleep 0.2
	done
}

# work runs a worker, up to three times if it is killed.
work() {
	await_address || return 0
	for _ in 1 2 3; do
		"$LOCKSTEP" worker --join "$(cat "$meeting"/*.address | paste -sd,)" --name "$SLURMD_NODENAME-task$SLURM_PROCID" \
			--threads "$SLURM_CPUS_PER_TASK" --log-level warn && return
		[ $? = 137 ] || break
	done
	return 1
}

# work_beside ROLE stops it if the worker fails, as there may be no other, and it would wait for ever.
work_beside() { work >/dev/null || { sleep 5 && stop "$1"; }; }

# stand_by runs the standby, with those of the coordinator's flags that hold for it too.
stand_by() {
	trap : TERM
	local flags=()
	for (( ; $#; )); do
		case $1 in
		--no-spares | --no-spares=* | --log-level=* | --log-format=*) flags+=("$1") ;;
		--log-level | --log-format) flags+=("$1=${2-}") ;;
		esac
		shift
	done
	if await_address; then
		coordinate standby --standby --join "$(<"$meeting/coordinator.address")" --run "$run/standby" "${flags[@]}"
	else
		echo 1 >"$meeting/standby.status"
	fi
}

# pulse OWN OTHER tells the other node that this one lives, and waits a moment. Slurm takes minutes to notice a lost node.
# It counts rounds and not seconds, so a pause of the file system or of the whole job is no silence.
pulse() {
	echo $((++pulses)) >"$meeting/$1.pulse"
	sleep 0.2
	local now
	now=$(cat "$meeting/$2.pulse" 2>/dev/null)
	if [ "$now" = "${heard-}" ]; then ((++silence)); else heard=$now silence=0; fi
}
other_is_lost() { ((silence >= 50)); }

# deputize does the batch shell's work if the first node is lost. Slurm then keeps the job, but neither warns nor ends it.
deputize() {
	local pulses=0 silence=0
	until ended standby && other_is_lost; do
		[[ -d $meeting && ! -e $meeting/over ]] || return 0
		if other_is_lost && ((silence % 50 == 0)) && time_is_short; then signal=${signal:-USR1}; fi
		if [[ ${signal-} || -e $meeting/stop ]]; then stop standby; fi
		pulse standby batch
	done
	gather
	echo "train.sbatch: $batch_node is lost, and the run stopped with status $(outcome)" >&2
	rm -rf "$meeting"
	[ "$(squeue -hj "$SLURM_JOB_ID" -o %T)" = RUNNING ] || return 0 # Slurm is ending it already.
	# Only a batch shell can give the job an exit status, so even a finished run needs another start.
	{ [ "${signal-}" != TERM ] && requeue; } || scancel "$SLURM_JOB_ID"
}

time_is_short() {
	local end
	end=$(SLURM_TIME_FORMAT=%s squeue -hj "$SLURM_JOB_ID" -o %e)
	[[ $end =~ ^[0-9]+$ ]] && ((end - $(date +%s) <= 120))
}

# outcome prints the exit status of the last to lead. One that left none was killed.
outcome() {
	local last=coordinator
	if [ -e "$meeting/standby.led" ] && ! coordinator_decided; then last=standby; fi
	cat "$meeting/$last.status" 2>/dev/null || echo 137
}

# coordinator_decided is true once it has finished or failed. After a signal the run is the standby's.
coordinator_decided() { ended coordinator && (($(<"$meeting/coordinator.status") < 128)); }

# gather copies the standby's run into the user's folder, if it is further there.
gather() {
	[ -e "$run/standby/run.db" ] && (($(last_checkpoint "$run/standby") > $(last_checkpoint "$run"))) || return 0
	# The run stays whole throughout, as the database comes last.
	(cd "$run" && exec 8>>run.lock 9>>standby/run.lock && flock -n 8 && flock -n 9 &&
		cp standby/checkpoints/step-* checkpoints/ && cp standby/run.db run.db.new &&
		sync checkpoints/step-* checkpoints/ run.db.new && mv run.db.new run.db && rm -f live.json) ||
		echo "train.sbatch: the run is further in $run/standby, but it is in use or cannot be copied" >&2
}
last_checkpoint() { "$LOCKSTEP" status "$1" --json 2>/dev/null | grep -oP '^.*?"checkpoint":\K\d+' || echo 0; }

requeue() {
	[ "${SLURM_RESTART_COUNT:-0}" -lt "${LOCKSTEP_REQUEUES:-5}" ] && echo "train.sbatch: requeueing" >&2 && scontrol requeue "$SLURM_JOB_ID"
}

[[ $# -ge 2 && $1 != -* && $2 != -* && -n ${SLURM_JOB_ID-} ]] || fail "usage: sbatch [OPTIONS] train.sbatch JOB.toml RUN_DIR [FLAGS]"
LOCKSTEP=$(command -v "${LOCKSTEP:-lockstep}") || fail "cannot find lockstep: put it on PATH, or set LOCKSTEP to its path"
job=$1 run=$(realpath -m "$2") batch_node=$SLURMD_NODENAME log=$(readlink "/proc/$$/fd/1") has_standby=
shift 2
if [[ $SLURM_JOB_NUM_NODES -gt 1 && ${LOCKSTEP_STANDBY-} != 0 ]]; then has_standby=1; fi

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
gather # The last start may have had no time to.

signal=
trap 'signal=TERM' TERM
trap 'signal=${signal:-USR1}' USR1
export LOCKSTEP meeting run log batch_node has_standby SLURM_CPUS_PER_TASK=${SLURM_CPUS_PER_TASK:-1}
# The other nodes have no copy of this script.
export -f fail ended task node_address is_loopback_name coordinate stop relay await_address work work_beside stand_by \
	pulse other_is_lost deputize time_is_short outcome coordinator_decided gather last_checkpoint requeue
srun --no-kill --kill-on-bad-exit=0 --wait=0 --export=ALL --cpus-per-task="$SLURM_CPUS_PER_TASK" \
	bash -c 'task "$@"' task "$job" --run "$run" "$@" &
srun=$!

# Watch the coordinator and the standby, since srun outlasts them for as long as any worker or lost node does.
until [ -s "$meeting/task" ] || ! alive $srun; do sleep 0.2; done
[ -s "$meeting/task" ] || fail "srun did not start task 0"
pulses=0 silence=0
standby_runs() { [[ $has_standby ]] && ! ended standby && ! other_is_lost; }
while ! ended coordinator || standby_runs; do
	alive "$(<"$meeting/task")" || ended coordinator || echo 137 >"$meeting/coordinator.status"
	# The standby stops first, or it would take over. The workers are not told: the checkpoint needs them.
	if [[ $signal ]] || coordinator_decided; then touch "$meeting/stop"; fi
	if [[ $signal ]] && ! standby_runs; then stop coordinator; fi
	pulse batch standby
done
status=$(outcome)
touch "$meeting/over"
timeout 2 tail --pid=$srun -s 0.1 -f /dev/null   # for the last lines of the log
kill -KILL -- "-$(<"$meeting/task")" 2>/dev/null # in case the task was killed, and its worker was not
gather
# The copy stays for the next start. It also stays if the standby has finished the run, whose job then names the data in it.
if grep -qsx 0 "$meeting/coordinator.status" && [ -e "$run/standby/run.lock" ]; then rm -rf "$run/standby"; fi

case $status/$signal in
137/ | 137/USR1 | 143/USR1) # killed, or near the time limit, and not cancelled
	echo "train.sbatch: the run stopped with status $status" >&2
	requeue
	;;
esac
exit "$status"
