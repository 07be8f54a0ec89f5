package models

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/jobkey"
	"github.com/lockstep/lockstep/internal/modelkind"
	"github.com/lockstep/lockstep/model"
)

// reservedNames are the built-in kinds of the first release. Never add to them: a user
// may already have a kind with a later built-in's name, and theirs must then hide ours.
var reservedNames = []string{MLP, Linear, Text}

// Kinds are a user's own kinds of model.
type Kinds []model.Kind

// A Kind is a user's, with the methods that [model.Kind] keeps from users.
type Kind = modelkind.Kind[model.Blueprint, model.Network]

// Find returns the user's kind of that name.
func (kinds Kinds) Find(name string) (Kind, bool) {
	if i := slices.IndexFunc(kinds, func(k model.Kind) bool { return k.Name() == name }); i >= 0 {
		return Kind(kinds[i]), true
	}
	return Kind{}, false
}

// Names lists the reserved names, and then the user's.
func (kinds Kinds) Names() []string {
	names := slices.Clone(reservedNames)
	for _, kind := range kinds {
		names = append(names, kind.Name())
	}
	return names
}

// Offered is [Kinds.Names] with the later built-in kinds that none of the user's hides.
func (kinds Kinds) Offered() []string {
	names := kinds.Names()
	for _, name := range []string{Transformer, CNN, ResNet} {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// Check refuses a kind without a name of its own.
func (kinds Kinds) Check() error {
	names := kinds.Names()
	for i, name := range names {
		if name == "" {
			return errors.New("a kind of model needs a name, from NewKind")
		}
		if slices.Index(names, name) < i {
			return fmt.Errorf("two kinds of model are called %q", name)
		}
	}
	return nil
}

// ErrNoTarget is the fault of a job whose model needs a target.
var ErrNoTarget = jobkey.Bad("data.target", `is missing: name the column to predict, or set data.train_labels for an array, or data.task = "language" for a text`)

// CheckPlainData refuses data that a network of features and words cannot use.
func CheckPlainData(b model.Blueprint) error {
	if err := checkOneTarget(b); err != nil || len(b.IDs) == 0 {
		return err
	}
	return jobkey.Bad("data.columns."+b.IDs[0].Name, `is a column of IDs, which this kind of model cannot read: use "category", a built-in kind, or your own from model.NewKind`)
}

// checkOneTarget refuses data that only a network with its own task can use.
func checkOneTarget(b model.Blueprint) error {
	switch {
	case b.Context > 0:
		return jobkey.Bad("data.task", `is "language", which this kind of model cannot learn: use model.kind = "transformer", or your own kind from model.NewKind`)
	case len(b.Targets) == 0:
		return ErrNoTarget
	case len(b.Targets) > 1:
		return fmt.Errorf("the data has %d targets, but this kind of model predicts one: use data.target, or your own kind from model.NewKind", len(b.Targets))
	}
	return nil
}
