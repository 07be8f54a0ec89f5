package train

import (
	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/model"
)

// A Kind is a kind of model of your own, which a job chooses with the key model.kind. [KindOf] and [NewKind] make one.
type Kind model.Kind

// KindOf converts a kind from [model.NewKind], for this package and for lockstep.Model.
func KindOf(kind model.Kind) Kind { return Kind(kind) }

// NewKind returns the kind called name, for classification or regression. Keys is a struct whose
// fields become keys in the job file's model table, under the names in their toml tags. A run stores them with encoding/json.
// Build must give the same network for the same arguments. It is first called
// before any worker starts, so it is the place to refuse a key's value.
//
// Prefer [model.NewKind] in new code. Its kinds can have their own task, and package serve can load them.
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
func (k Kind) Name() string { return model.Kind(k).Name() }

func modelKinds(kinds []Kind) (all models.Kinds) {
	for _, k := range kinds {
		all = append(all, model.Kind(k))
	}
	return all
}
