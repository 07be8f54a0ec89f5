package languagemodel

import (
	"errors"
	"fmt"

	"github.com/lockstep/lockstep/internal/huggingface"
	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/internal/runfolder"
)

// openCheckpoint checks the names and shapes of the weights, but reads them only when a model is built.
func openCheckpoint(files huggingface.Files) (*Origin, error) {
	c, err := huggingface.Read(files)
	if err == nil {
		err = huggingface.CheckWeights(files, c.Config)
	}
	if err != nil {
		return nil, err
	}
	d := Description{
		Keys: models.Keys{Kind: models.Transformer, TransformerKeys: keysOf(c.Config)}, Tokenizer: c.Tokenizer,
		EndOfText: c.EndOfText, Companions: map[string]string{},
	}
	for name, text := range c.Companions {
		d.Companions[name] = string(text)
	}
	return &Origin{Description: d, fill: func(m *Model) error {
		if m.transformer == nil {
			return fmt.Errorf("a Llama checkpoint is for the built-in transformer, but model.kind is this program's %q", m.Keys.Kind)
		}
		return huggingface.LoadInto(files, m.transformer)
	}}, nil
}

// IsCheckpoint reports whether a path is meant as a Hugging Face checkpoint. It lets a run's folder hold other files, whatever their names.
func IsCheckpoint(path string) bool { return !runfolder.Is(path) && huggingface.IsFolder(path) }

func loadCheckpoint(path string) (*Model, error) {
	folder, err := huggingface.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	defer func() { _ = folder.Close() }() // only read
	o, err := openCheckpoint(folder.Files)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	o.name = path
	keys := models.Keys{Kind: models.Transformer}
	if err := o.Complete(&keys, maxContext); err != nil {
		return nil, err
	}
	return o.Build(keys, 0, nil)
}

// ErrNotLlama is the fault of exporting a user's own kind for transformers.
var ErrNotLlama = errors.New("only the built-in transformer is a Llama model, which transformers can load: use --format safetensors")

// WriteHuggingFace writes a folder that the library transformers loads.
func (m *Model) WriteHuggingFace(path string) error {
	if m.transformer == nil {
		return ErrNotLlama
	}
	c := huggingface.Checkpoint{Tokenizer: m.Tokenizer, EndOfText: m.EndOfText, Companions: map[string][]byte{}}
	for name, text := range m.Companions {
		c.Companions[name] = []byte(text)
	}
	return huggingface.Write(path, m.transformer, c)
}
