package train

import (
	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/model"
)

// A Kind is a user's own value of model.kind. [KindOf] and [NewKind] make one.
type Kind struct{ kind model.Kind }

// KindOf lets this package and lockstep.Model take a kind from package model,
// which may have its own task, and which package serve can load.
func KindOf(kind model.Kind) Kind { return Kind{kind} }

// NewKind returns the kind called name, for classification or regression. Keys is a struct whose
// fields, by their toml tags, become keys under [model]; a run stores them by encoding/json.
// Build must give the same network for the same arguments. It is first called
// before any worker starts, so it is the place to refuse a key's value.
//
// [model.NewKind] does the same and more.
func NewKind[Keys any](name string, defaults Keys, build func(Blueprint, Keys) (Network, error)) Kind {
	return KindOf(model.NewKind(name, defaults, func(b model.Blueprint, keys Keys) (model.Network, error) {
		if err := models.CheckPlainData(b); err != nil {
			return model.Network{}, err
		}
		network, err := build(Blueprint{Features: b.Features, Vocabulary: b.Vocabulary, Outputs: b.Outputs, Seed: b.Seed}, keys)
		if err != nil || network == nil {
			return model.Network{}, err
		}
		return adaptNetwork(network), nil
	}))
}

// Name returns the kind's value of model.kind.
func (k Kind) Name() string { return k.kind.Name() }

// Model returns the kind as packages serve and language take it.
func (k Kind) Model() model.Kind { return k.kind }

func modelKinds(kinds []Kind) (all models.Kinds) {
	for _, k := range kinds {
		all = append(all, k.kind)
	}
	return all
}
