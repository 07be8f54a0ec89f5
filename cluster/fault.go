package cluster

import "fmt"

// A Fault is something that happens to a cluster at a step. No fault changes the result of a program that keeps the promise.
//
// Faults are keyed to steps, never to time: where one starts a worker, later steps
// wait until it has joined. One that never happens is an error of [Run].
type Fault struct {
	kind    faultKind
	replica int
	step    int64
	wake    int64
}

type faultKind string

const (
	killHost           faultKind = "KillHost"
	killHostInApply    faultKind = "KillHostInApply"
	killEveryHost      faultKind = "KillEveryHost"
	removeHost         faultKind = "RemoveHost"
	freezeHost         faultKind = "FreezeHost"
	addWorker          faultKind = "AddWorker"
	freezeJoiner       faultKind = "FreezeJoiner"
	separateWorkers    faultKind = "SeparateWorkers"
	killAllWorkers     faultKind = "KillAllWorkers"
	restartCoordinator faultKind = "RestartCoordinator"
	restoreCheckpoint  faultKind = "RestoreCheckpoint"
	addStandby         faultKind = "AddStandby"
	killStandby        faultKind = "KillStandby"
	killLeader         faultKind = "KillLeader"
	freezeLeader       faultKind = "FreezeLeader"
)

// KillHost kills the worker that is the first to compute a replica in a step.
// As under "lockstep train", a new worker takes its name, on new ports.
func KillHost(replica int, step int64) Fault {
	return Fault{kind: killHost, replica: replica, step: step}
}

// KillHostInApply is like [KillHost], but lets the worker deliver the replica, and kills it as it applies the total.
func KillHostInApply(replica int, step int64) Fault {
	return Fault{kind: killHostInApply, replica: replica, step: step}
}

// KillEveryHost is like [KillHost] for each worker that tries the replica, as when it runs out of memory. The run fails.
func KillEveryHost(replica int, step int64) Fault {
	return Fault{kind: killEveryHost, replica: replica, step: step}
}

// RemoveHost is like [KillHost], but the worker is replaced only if it was the last.
func RemoveHost(replica int, step int64) Fault {
	return Fault{kind: removeHost, replica: replica, step: step}
}

// FreezeHost stops the worker that is the first to compute a replica in a step, with its
// streams open. It goes on after the step wake, or once the coordinator has given it up.
func FreezeHost(replica int, step, wake int64) Fault {
	return Fault{kind: freezeHost, replica: replica, step: step, wake: wake}
}

// AddWorker starts one more worker after a step.
func AddWorker(step int64) Fault { return Fault{kind: addWorker, step: step} }

// FreezeJoiner is [AddWorker] with a worker that freezes as the state is copied to it, and wakes as in [FreezeHost].
func FreezeJoiner(step, wake int64) Fault { return Fault{kind: freezeJoiner, step: step, wake: wake} }

// SeparateWorkers leaves workers unable to reach one another after a step, as behind a firewall. They still reach the coordinator.
func SeparateWorkers(step int64) Fault { return Fault{kind: separateWorkers, step: step} }

// KillAllWorkers kills and replaces all workers after a step, so that the run returns to its last checkpoint.
// A short run has none yet, and starts again: see [RestoreCheckpoint].
func KillAllWorkers(step int64) Fault { return Fault{kind: killAllWorkers, step: step} }

// RestartCoordinator kills the coordinator after a step, and starts one on another port, which the workers must find.
// The run returns to its last checkpoint, as in [KillAllWorkers]. But if there is a standby, that takes over, and the new coordinator stands by.
func RestartCoordinator(step int64) Fault { return Fault{kind: restartCoordinator, step: step} }

// RestoreCheckpoint saves a checkpoint after a step, and resumes from it with a new coordinator and new workers.
// Each builds the program afresh, so this changes the result of one that keeps anything outside its State.
// The step must come before the last. Standbys are stopped for good, and one that is added after that step starts with the new coordinator.
func RestoreCheckpoint(step int64) Fault { return Fault{kind: restoreCheckpoint, step: step} }

// AddStandby starts a standby after a step, or with the run if the step is 0. Later steps wait until it has caught up.
func AddStandby(step int64) Fault { return Fault{kind: addStandby, step: step} }

// KillStandby kills the oldest standby after a step.
func KillStandby(step int64) Fault { return Fault{kind: killStandby, step: step} }

// KillLeader kills the leader for good after a step, as when its machine is lost. It needs a standby from an earlier step.
// That takes over, and goes on from the step that the workers hold, or from its last checkpoint if the cluster has an OnOutput.
func KillLeader(step int64) Fault { return Fault{kind: killLeader, step: step} }

// FreezeLeader is like [KillLeader], but stops the leader with its streams open, which the others take 5 s to notice.
// It goes on after the step wake, and becomes a standby.
func FreezeLeader(step, wake int64) Fault { return Fault{kind: freezeLeader, step: step, wake: wake} }

// String returns the call that makes f.
func (f Fault) String() string {
	switch f.kind {
	case killHost, killHostInApply, killEveryHost, removeHost:
		return fmt.Sprintf("%s(%d, %d)", f.kind, f.replica, f.step)
	case freezeHost:
		return fmt.Sprintf("%s(%d, %d, %d)", f.kind, f.replica, f.step, f.wake)
	case freezeJoiner, freezeLeader:
		return fmt.Sprintf("%s(%d, %d)", f.kind, f.step, f.wake)
	default:
		return fmt.Sprintf("%s(%d)", f.kind, f.step)
	}
}
