// Package rowmodel loads a model of tables, arrays or images, for package train and for the commands.
package rowmodel

import (
	"fmt"

	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/internal/predictor"
	"github.com/lockstep/lockstep/internal/programs/languagemodel"
	"github.com/lockstep/lockstep/internal/programs/weights"
)

// Load reads a run's folder or an exported file. It warns if the weights are those of a run that is not finished.
func Load(path string, kinds models.Kinds) (_ *predictor.Predictor, warnings []string, err error) {
	if languagemodel.IsCheckpoint(path) {
		return nil, nil, fmt.Errorf("%s: %w", path, predictor.ErrLanguageModel)
	}
	saved, err := weights.Read(path)
	if err != nil {
		return nil, nil, err
	}
	restored, err := predictor.Restore(saved.Metadata, saved.Tensors, kinds)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return restored, saved.Warnings, nil
}
