package coordinator

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/lockstep/lockstep/internal/network/discovery"
	"github.com/lockstep/lockstep/internal/network/transport"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/succession"
)

// errRoleChanged is how a leader's loop gives way to a standby's, and the other way round.
var errRoleChanged = errors.New("the coordinator has another role now")

// A role is a coordinator's place among those of its run. It feeds the succession's state machine, and does what that says.
// The loop of the moment, a leader's or a standby's, calls all its methods and its news.
type role struct {
	coordinator *Coordinator
	machine     *succession.Machine
	epoch       time.Time                  // of the machine's clock
	progress    func() succession.Progress // of the loop of the moment
	alarm       *time.Timer

	ctx      context.Context //nolint:containedctx // the lifetime of the watches
	stop     context.CancelFunc
	watching sync.WaitGroup
	news     chan func() error

	others   others
	watchers map[*transport.Link]string // the other coordinators' links to this one, with their names

	lastCaller succession.Caller
	callers    map[*transport.Link]caller
	admitted   []caller // that the leader's loop has yet to greet
	leader     string   // that a standby follows
	tookOver   bool     // it has claimed a term
}

// A caller is a worker that has said hello, and waits for a leader.
type caller struct {
	id    succession.Caller
	link  *transport.Link
	hello protocol.Hello
}

func newRole(ctx context.Context, c *Coordinator) *role {
	r := &role{
		coordinator: c, epoch: time.Now(), news: make(chan func() error),
		machine:  succession.New(protocol.Standing{Name: c.member.Name(), Address: c.Address(), PID: os.Getpid(), Leads: c.join == nil}),
		others:   others{watched: map[string]discovery.Coordinator{}, addresses: slices.Clone(c.pastCoordinators)},
		watchers: map[*transport.Link]string{}, callers: map[*transport.Link]caller{},
	}
	r.ctx, r.stop = context.WithCancel(ctx)
	r.alarm = time.AfterFunc(succession.Never, func() { r.tell(r.ctx, r.tick) })
	r.watching.Go(r.followGossip)
	return r
}

func (r *role) close() {
	r.stop()
	r.alarm.Stop()
	r.watching.Wait()
}

// tell has the loop call news, unless ctx ends first.
func (r *role) tell(ctx context.Context, news func() error) {
	select {
	case r.news <- news:
	case <-ctx.Done():
	}
}

func (r *role) leads() bool { return r.machine.Standing().Leads }
func (r *role) term() int64 { return r.machine.Standing().Term.Number }
func (r *role) tick() error { return r.handle(succession.Tick{}) }

func (r *role) handle(event succession.Event) (err error) {
	now := time.Since(r.epoch)
	for _, action := range r.machine.Handle(now, r.progress(), event) {
		switch a := action.(type) {
		case succession.Lead:
			r.leader, r.tookOver = "", true
			r.coordinator.config.Logger.Info("this coordinator leads", "term", a.Term.Number)
		case succession.Follow:
			r.leader = a.Leader
		case succession.Admit:
			r.admit(a.Caller)
		case succession.Announce:
			for link := range r.watchers {
				link.Send(protocol.Message{Body: a.Standing})
			}
		case succession.Fail:
			err = leaderFailedError(a.Reason)
		}
	}
	r.alarm.Reset(r.machine.Deadline() - now)
	return err
}

type leaderFailedError string

func (e leaderFailedError) Error() string { return string(e) }

func (r *role) admit(id succession.Caller) {
	for link, c := range r.callers {
		if c.id == id {
			delete(r.callers, link)
			r.admitted = append(r.admitted, c)
		}
	}
}

// arrive takes what a link has brought that is no worker's of the leader.
func (r *role) arrive(a transport.Arrival) error {
	hello, greets := a.Message.Body.(protocol.Hello)
	switch {
	case greets && hello.Watches && hello.Protocol != protocol.Version:
		sendAway(a.Link, fmt.Sprintf("it speaks protocol %d, and this one %d; run the same release on both", protocol.Version, hello.Protocol))
	case greets && hello.Watches:
		r.watchers[a.Link] = hello.Name
		a.Link.Send(protocol.Message{Body: r.machine.Standing()})
	case greets:
		r.lastCaller++
		r.callers[a.Link] = caller{r.lastCaller, a.Link, hello}
		return r.handle(succession.Called{Caller: r.lastCaller, Term: hello.Term})
	case a.Err != nil:
		delete(r.watchers, a.Link)
		if c, waits := r.callers[a.Link]; waits {
			delete(r.callers, a.Link)
			return r.handle(succession.HungUp{Caller: c.id})
		}
	}
	return nil
}
