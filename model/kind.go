package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/lockstep/lockstep/internal/jobkey"
)

// A Kind is a value of the job key model.kind. [NewKind] makes one.
type Kind struct {
	name     string
	defaults func() (any, error)
	build    func(Blueprint, []byte) (Network, error)
}

// NewKind returns the kind called name. Keys is a struct whose fields, by their
// toml tags, become keys under [model]; a run stores them by encoding/json.
//
// Build must give the same network for the same arguments. It is first called before
// any worker starts, so it is the place to refuse a key's value, or data that does not suit.
func NewKind[Keys any](name string, defaults Keys, build func(Blueprint, Keys) (Network, error)) Kind {
	copyDefaults := func() (*Keys, error) {
		switch {
		case reflect.TypeFor[Keys]().Kind() != reflect.Struct:
			return nil, fmt.Errorf("the keys of model.kind %q must be a struct, not %T", name, defaults)
		case build == nil:
			return nil, fmt.Errorf("model.kind %q has no build function", name)
		}
		text, err := json.Marshal(defaults) // for a copy that shares no list or map
		if err != nil {
			return nil, err
		}
		keys := new(Keys)
		return keys, json.Unmarshal(text, keys)
	}
	return Kind{
		name:     name,
		defaults: func() (any, error) { return copyDefaults() },
		build: func(b Blueprint, text []byte) (Network, error) {
			keys, err := copyDefaults()
			if err == nil && text != nil {
				keys = new(Keys)
				err = jobkey.DecodeStored(text, keys)
			}
			if err != nil {
				return Network{}, err
			}
			return build(b, *keys)
		},
	}
}

var errZeroKind = errors.New("a kind of model must come from NewKind")

// Name returns the kind's value of model.kind.
func (k Kind) Name() string { return k.name }

// Defaults returns a pointer to a new copy of the kind's default keys, for a job file to change.
func (k Kind) Defaults() (keys any, err error) {
	if k.defaults == nil {
		return nil, errZeroKind
	}
	return k.defaults()
}

// Build returns a new network. Keys is the JSON of all the kind's keys, as a run stores it, or nil for the defaults.
func (k Kind) Build(b Blueprint, keys []byte) (Network, error) {
	if k.build == nil {
		return Network{}, errZeroKind
	}
	return k.build(b, keys)
}
