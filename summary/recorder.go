package summary

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
)

// maxNotices bounds the memory, and the log, of a program that makes up a new name at every step.
const maxNotices = 10_000

// RecorderConfig configures a [Recorder]. The zero value suits a program of one process.
type RecorderConfig struct {
	// Replicas is the job's number of replicas; 0 means 1.
	Replicas int
	// Every gives the steps between writes of a collection: it is due at each multiple, and never if
	// that is 0. A collection that is not listed is due at every step.
	Every map[string]int64
	// Logger gets one notice for each name that had to be cleaned; nil means slog's default.
	Logger *slog.Logger
}

// Recorder collects the summaries of one call of a program at a time, between Begin and End.
// It is meant to be reused, by one goroutine at a time.
type Recorder struct {
	config  RecorderConfig
	noticed map[string]bool

	call    uint64 // changes at Begin and End, which retires the scopes handed out before
	step    int64
	replica int
	levels  []level
	used    [ruleCount]usedTags
	records []Record
	keys    []string // what each record's name is counted under
	err     error
}

// level is a scope's name and the index of the level around it. Names are joined only for a summary
// that is kept, so that scopes allocate nothing on the other replicas.
type level struct {
	outer int
	name  string
}

// outermost is the level of the scope that Begin returns.
const outermost = -1

// NewRecorder returns a Recorder that is ready for Begin.
func NewRecorder(config RecorderConfig) *Recorder {
	config.Replicas = max(config.Replicas, 1)
	config.Every = maps.Clone(config.Every)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	r := &Recorder{config: config, noticed: map[string]bool{}}
	for i := range r.used {
		r.used[i] = usedTags{}
	}
	return r
}

// Begin starts a call for a step and a replica, and returns its outermost scope. It drops whatever an
// earlier call left without End.
func (r *Recorder) Begin(step int64, replica int) Scope {
	r.reset()
	r.step, r.replica = step, replica
	if replica < 0 || replica >= r.config.Replicas {
		r.fail(fmt.Errorf("summary: there is no replica %d among %d", replica, r.config.Replicas))
	}
	if step < 0 {
		r.fail(fmt.Errorf("summary: step %d is negative", step))
	}
	return Scope{recorder: r, call: r.call, level: outermost}
}

// End returns the call's records, which the caller owns, or its first error.
func (r *Recorder) End() ([]Record, error) {
	records, err := r.records, r.err
	for i, record := range records {
		if record.rule.reduces() {
			records[i].namesakes = r.used[record.rule][r.keys[i]]
		}
	}
	r.reset()
	if err != nil {
		return nil, err
	}
	return records, nil
}

func (r *Recorder) reset() {
	r.call++
	r.records, r.err = nil, nil
	r.levels, r.keys = r.levels[:0], r.keys[:0]
	for _, used := range r.used {
		clear(used)
	}
}

func (r *Recorder) keeps(chosen rule) bool {
	return chosen.reduces() || chosen == fromFirst && r.replica == 0 || chosen == fromLast && r.replica == r.config.Replicas-1
}

func (r *Recorder) nest(outer int, name string) int {
	r.levels = append(r.levels, level{outer, name})
	return len(r.levels) - 1
}

// prefix returns the cleaned names around and at a level, each followed by a slash.
func (r *Recorder) prefix(at int) (prefix string) {
	for ; at != outermost; at = r.levels[at].outer {
		if name := r.clean(r.levels[at].name); name != "" {
			prefix = name + "/" + prefix
		}
	}
	return prefix
}

func (r *Recorder) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// clean is CleanTag without trailing slashes, and with a notice the first time that it changes a name.
func (r *Recorder) clean(name string) string {
	cleaned := CleanTag(name)
	if cleaned != name && !r.noticed[name] && len(r.noticed) < maxNotices {
		r.noticed[name] = true
		r.config.Logger.Info("summary name is not a valid tag", "name", name, "using", cleaned)
	}
	return strings.TrimRight(cleaned, "/")
}

func (r *Recorder) due(collections []string) bool {
	return len(collections) == 0 || slices.ContainsFunc(collections, func(name string) bool {
		every, listed := r.config.Every[name]
		return !listed || every > 0 && r.step%every == 0
	})
}
