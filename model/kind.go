package model

import "github.com/lockstep/lockstep/internal/modelkind"

// A Kind is a kind of model that a job can choose with the key model.kind. [NewKind] makes one.
type Kind modelkind.Kind[Blueprint, Network]

// NewKind returns the kind called name. Keys is a struct whose fields become keys in the job file's model table,
// under the names in their toml tags. A run stores the keys with encoding/json.
//
// Build must give the same network for the same arguments. It is first called before
// any worker starts, so it is the place to refuse a key's value, or data that does not suit.
func NewKind[Keys any](name string, defaults Keys, build func(Blueprint, Keys) (Network, error)) Kind {
	return Kind(modelkind.New(name, defaults, build))
}

// Name returns the kind's value of model.kind.
func (k Kind) Name() string { return modelkind.Kind[Blueprint, Network](k).Name() }
