package languagemodel

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/lockstep/lockstep/internal/data/inputfile"
	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/internal/programs/weights"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/store"
)

// Load reads a run's folder, an exported file, or the folder of a Hugging Face checkpoint.
func Load(path string, kinds models.Kinds) (*Model, error) {
	if IsCheckpoint(path) {
		return loadCheckpoint(path)
	}
	saved, err := weights.Read(path)
	if err != nil {
		return nil, err
	}
	m, err := Restore(saved, kinds)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

// Restore rebuilds a trained model, with any adapters merged.
func Restore(saved weights.Set, kinds models.Kinds) (*Model, error) {
	d, err := describedBy(saved.Metadata)
	if err != nil {
		return nil, err
	}
	var m *Model
	if d.Keys.LoRA > 0 {
		m, err = rebuildBase(d, saved.Job)
	} else if err = checkSize(d, saved); err == nil {
		m, err = build(d, 0, false, kinds)
	}
	if err != nil {
		return nil, err
	}
	if err := m.Network.SetWeights(saved.Tensors); err != nil {
		return nil, err
	}
	m.Warnings = saved.Warnings
	return m, m.merge()
}

// checkSize keeps a small file that claims a large model from taking that memory.
func checkSize(d Description, saved weights.Set) error {
	var held int64
	for _, weight := range saved.Tensors {
		held += int64(weight.Len())
	}
	if needed := ConfigOf(d.Keys.TransformerKeys).Parameters(); d.Keys.IsTransformer() && needed > 2*held {
		return fmt.Errorf("its description needs %d weights, but it holds %d", needed, held)
	}
	return nil
}

// rebuildBase returns the model that a run of LoRA began with, which the run does not store.
func rebuildBase(d Description, job store.Job) (*Model, error) {
	if job.Program == "" || !d.Keys.IsTransformer() {
		return nil, errors.New("holds adapters without the weights that they change")
	}
	inputs := map[string]replica.Input{}
	for _, input := range job.Inputs {
		if !strings.HasPrefix(input.Name, InputInit) {
			continue
		}
		file, err := openBase(input)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }() // only read
		inputs[input.Name] = replica.Input{SectionReader: io.NewSectionReader(file, 0, file.Size), Name: file.Path}
	}
	o, err := OpenOrigin(inputs)
	if err != nil {
		return nil, err
	}
	o.Description = d
	return o.Build(d.Keys, job.Seed, nil)
}

func openBase(input store.Input) (*inputfile.File, error) {
	const problem = "the run holds only LoRA's adapters, and %s of their model.init %s; put it back, " +
		"or name its new place with: lockstep train --run RUN --set model.init=PATH"
	file, err := inputfile.Open(input.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf(problem, input.Path, "is gone")
	case err == nil && file.SHA256 != input.SHA256:
		return nil, errors.Join(fmt.Errorf(problem, input.Path, "has changed"), file.Close())
	}
	return file, err
}

// Whole returns a run's weights as an exported file holds them. That merges LoRA's adapters, and changes nothing else.
func Whole(saved weights.Set) (weights.Set, error) {
	if KeysOf(saved.Metadata).LoRA == 0 {
		return saved, nil
	}
	m, err := Restore(saved, nil)
	if err != nil {
		return weights.Set{}, err
	}
	saved.Tensors = m.Network.Weights
	saved.Metadata, err = m.Metadata()
	return saved, err
}
