package train

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"

	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/jobkey"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/summary"
)

// A Network is the part of a model that has weights. The rest is the same for
// all: the data, the loss, the optimiser and validation.
type Network interface {
	// Params returns every weight, as contiguous float32.
	Params() []nn.Param
	// Forward returns [rows, Outputs]: a logit for each class, or for regression
	// one standardised number. A row's output must not depend on the other rows.
	// Forward changes nothing in the network, as many goroutines may call it at once.
	Forward(pass Pass) nn.Value
}

// A Pass is some rows on their way through a [Network].
type Pass struct {
	Tape *nn.Tape
	// Features is [rows, Features].
	Features nn.Value
	// Row i has the words Words[WordSplits[i]:WordSplits[i+1]], each below Vocabulary.
	Words, WordSplits []int32
	// Training is false in validation and prediction, and Rand is then nil.
	Training bool
	Rand     rand.Source
	// Summary records nothing outside training.
	Summary summary.Scope
}

// Dropout is [nn.Tape.Dropout] in training, and otherwise returns x.
func (p Pass) Dropout(x nn.Value, rate float64) nn.Value {
	if !p.Training || rate == 0 {
		return x
	}
	return p.Tape.Dropout(x, rate, p.Rand)
}

// A Blueprint is what the data and the job decide about a [Network].
type Blueprint struct {
	// Features is the count of numbers in a row, which may be 0.
	Features int
	// Vocabulary is the number of IDs that words are hashed to, or 0 without text.
	Vocabulary int
	// Outputs is the number of classes, or 1 for regression.
	Outputs int
	// Seed is all that the first weights may depend on.
	Seed uint64
}

func blueprintOf(encoder *data.Encoder, seed uint64) Blueprint {
	return Blueprint{Features: encoder.Width(), Vocabulary: encoder.Vocabulary(), Outputs: max(len(encoder.Classes()), 1), Seed: seed}
}

// A Kind is a user's own value of model.kind. [NewKind] makes one.
type Kind struct {
	name     string
	defaults func() (keys any, err error)
	build    func(b Blueprint, keys []byte) (Network, error)
}

// NewKind returns the kind called name. Keys is a struct whose fields, by their
// toml tags, become keys under [model]; a run stores them by encoding/json.
// Build must give the same network for the same arguments. It is first called
// before any worker starts, so it is the place to refuse a key's value.
func NewKind[Keys any](name string, defaults Keys, build func(Blueprint, Keys) (Network, error)) Kind {
	return Kind{
		name: name,
		defaults: func() (any, error) {
			if reflect.TypeFor[Keys]().Kind() != reflect.Struct {
				return nil, fmt.Errorf("the keys of model.kind %q must be a struct, not %T", name, defaults)
			}
			text, err := json.Marshal(defaults) // for a copy that shares no list or map
			keys := new(Keys)
			return keys, cmp.Or(err, json.Unmarshal(text, keys))
		},
		build: func(b Blueprint, text []byte) (Network, error) {
			var keys Keys
			if err := decodeStrictly(text, &keys); err != nil {
				return nil, err
			}
			return build(b, keys)
		},
	}
}

// Name returns the kind's value of model.kind.
func (k Kind) Name() string { return k.name }

// decodeStrictly refuses unknown fields: ignoring a newer version's setting would train something else.
func decodeStrictly[T any](text []byte, into *T) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

func findKind(kinds []Kind, name string) (Kind, bool) {
	if i := slices.IndexFunc(kinds, func(k Kind) bool { return k.name == name }); i >= 0 {
		return kinds[i], true
	}
	return Kind{}, false
}

func kindNames(kinds []Kind) []string {
	names := []string{kindMLP, kindLinear, kindText}
	for _, kind := range kinds {
		names = append(names, kind.name)
	}
	return names
}

func checkKinds(kinds []Kind) error {
	names := kindNames(kinds)
	for i, name := range names {
		if name == "" {
			return errors.New("a kind of model needs a name, from train.NewKind")
		}
		if slices.Index(names, name) < i {
			return fmt.Errorf("two kinds of model are called %q", name)
		}
	}
	return nil
}

// checkKind allows the empty name, which leaves the choice to the data.
func checkKind(name string, kinds []Kind) error {
	if name == "" {
		return nil
	}
	return jobkey.OneOf("model.kind", name, kindNames(kinds)...)
}

func (m modelKeys) build(b Blueprint, kinds []Kind) (Network, error) {
	kind, own := findKind(kinds, m.Kind)
	switch {
	case !slices.Contains(kindNames(kinds), m.Kind):
		return nil, fmt.Errorf("this program has no model of kind %q; use the one that defines it", m.Kind)
	case !own:
		return newSequential(m, b)
	}
	keys, err := json.Marshal(m.Keys)
	if err != nil {
		return nil, err
	}
	network, err := kind.build(b, keys)
	if err == nil && (network == nil || len(network.Params()) == 0) {
		err = errors.New("the network has no weights")
	}
	if err != nil {
		return nil, fmt.Errorf("model %q: %w", m.Kind, err)
	}
	return network, nil
}
