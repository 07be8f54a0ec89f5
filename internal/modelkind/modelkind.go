// Package modelkind holds what Lockstep needs of a user's kind of model, and users do not: its default keys, and
// building it from keys that a run has stored. A model.Kind converts to a [Kind].
package modelkind

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/lockstep/lockstep/internal/jobkey"
)

// A Kind builds networks from blueprints. Those two are type parameters because package model, which declares them, imports this one.
type Kind[Blueprint, Network any] struct {
	name     string
	defaults func() (any, error)
	build    func(Blueprint, []byte) (Network, error)
}

// New is model.NewKind.
func New[Keys, Blueprint, Network any](name string, defaults Keys, build func(Blueprint, Keys) (Network, error)) Kind[Blueprint, Network] {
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
	return Kind[Blueprint, Network]{
		name:     name,
		defaults: func() (any, error) { return copyDefaults() },
		build: func(b Blueprint, text []byte) (none Network, err error) {
			keys, err := copyDefaults()
			if err == nil && text != nil {
				keys = new(Keys)
				err = jobkey.DecodeStored(text, keys)
			}
			if err != nil {
				return none, err
			}
			return build(b, *keys)
		},
	}
}

var errZeroKind = errors.New("a kind of model must come from NewKind")

// Name returns the kind's value of model.kind.
func (k Kind[_, _]) Name() string { return k.name }

// Defaults returns a pointer to a new copy of the kind's default keys, for a job file to change.
func (k Kind[_, _]) Defaults() (keys any, err error) {
	if k.defaults == nil {
		return nil, errZeroKind
	}
	return k.defaults()
}

// Build returns a new network. Keys is the JSON of all the kind's keys, as a run stores it, or nil for the defaults.
func (k Kind[Blueprint, Network]) Build(b Blueprint, keys []byte) (none Network, err error) {
	if k.build == nil {
		return none, errZeroKind
	}
	return k.build(b, keys)
}
