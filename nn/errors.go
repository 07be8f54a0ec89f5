package nn

import (
	"fmt"
	"strings"
)

// Err returns the first error since [Tape.Reset]. It names the operation, and
// the layer that it is in or follows, as far as the names of the weights tell.
func (t *Tape) Err() error { return t.err }

// A call is the operation that a tape is running.
type call struct {
	name   string
	inputs []Value
}

// source returns the first weight that the call reads itself, or else the last on the way to its newest input.
func (c call) source() (weight string, direct bool) {
	newest := -1
	for _, v := range c.inputs {
		switch {
		case v.tape == nil:
		case v.node().name != "":
			return v.node().name, true
		case v.node().source != "" && v.id > newest:
			weight, newest = v.node().source, v.id
		}
	}
	return weight, false
}

// place says where in the model the call is.
func (c call) place() string {
	weight, direct := c.source()
	if weight == "" {
		return ""
	}
	relation, layer := "after", strings.TrimSuffix(strings.TrimSuffix(weight, ".weight"), ".bias")
	if direct {
		relation = "in"
	}
	return fmt.Sprintf(" (%s layer %q)", relation, layer)
}

// check keeps the first error, and reports whether the tape is still sound.
func (t *Tape) check(err error) bool {
	if err != nil && t.err == nil {
		t.err = fmt.Errorf("nn: %s: %w%s", t.running.name, err, t.running.place())
	}
	return t.err == nil
}

func (t *Tape) fail(err error) Value {
	t.check(err)
	return Value{}
}
