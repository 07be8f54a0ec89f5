package languagemodel

import (
	"bytes"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/lockstep/lockstep/internal/huggingface"
	"github.com/lockstep/lockstep/internal/jobkey"
	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/internal/safetensors"
	"github.com/lockstep/lockstep/internal/tokenizer"
	"github.com/lockstep/lockstep/replica"
)

// The names of a job's inputs. The files of a checkpoint's folder are InputInit + "/" + their name.
const (
	InputInit      = "model.init"
	InputTokenizer = "data.tokenizer"
)

// An Origin is what a model starts from: a tokeniser, and perhaps a checkpoint. Its Keys are the checkpoint's, if that has any.
type Origin struct {
	Description
	// fill gives a model the checkpoint's weights. It is nil without one.
	fill func(*Model) error
	name string // the checkpoint's, for messages
}

// OpenOrigin reads the inputs that model.init and data.tokenizer name, if there are any.
func OpenOrigin(inputs map[string]replica.Input) (o *Origin, err error) {
	if o, err = openInit(inputs); err != nil {
		return nil, err
	}
	file, named := inputs[InputTokenizer]
	if !named {
		if o.Tokenizer == nil {
			o.UseTokenizer(tokenizer.Bytes())
		}
		return o, nil
	}
	parsed, err := readTokenizer(file.SectionReader)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", file.Name, err)
	case o.Tokenizer == nil:
		o.UseTokenizer(parsed)
	case !bytes.Equal(parsed.JSON(), o.Tokenizer.JSON()):
		return nil, jobkey.Bad(InputTokenizer, "is not the tokeniser that the model of model.init has learnt: leave the key out")
	}
	return o, nil
}

func openInit(inputs map[string]replica.Input) (o *Origin, err error) {
	name, files := InputInit, huggingface.Files{}
	for key, input := range inputs {
		if file, inFolder := strings.CutPrefix(key, InputInit+"/"); inFolder {
			files[file] = input.SectionReader
		}
	}
	switch file, exported := inputs[InputInit]; {
	case exported:
		name = file.Name
		o, err = openExport(file.SectionReader)
	case len(files) > 0:
		o, err = openCheckpoint(files)
	default:
		return new(Origin), nil
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	o.name = name
	return o, nil
}

// InitFiles returns the paths of the files in the folder of a Hugging Face checkpoint, by their names as inputs.
func InitFiles(init string) (map[string]string, error) {
	names, err := huggingface.List(init)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", init, err)
	}
	paths := map[string]string{}
	for _, name := range names {
		paths[InputInit+"/"+name] = filepath.Join(init, name)
	}
	return paths, nil
}

func readTokenizer(file *io.SectionReader) (*tokenizer.Tokenizer, error) {
	text, err := io.ReadAll(io.NewSectionReader(file, 0, tokenizer.MaxFileSize+1))
	if err != nil {
		return nil, err
	}
	return tokenizer.Parse(text)
}

// openExport takes a safetensors file of weights, with or without our description. It reads the weights only when a model is built.
func openExport(file *io.SectionReader) (*Origin, error) {
	tensors, metadata, err := safetensors.List(file)
	if err != nil {
		return nil, err
	}
	o := &Origin{fill: func(m *Model) error { return models.CopyWeights(m.baseWeights(), tensors) }}
	if Describes(metadata) {
		o.Description, err = describedBy(metadata)
	}
	return o, err
}

// HasWeights reports whether there is a checkpoint.
func (o *Origin) HasWeights() bool { return o.fill != nil }

// Describe returns the description of the model that complete keys give.
func (o *Origin) Describe(keys models.Keys) Description {
	d := o.Description
	d.Keys = keys
	return d
}

// Build returns the model that complete keys describe, with its first weights.
func (o *Origin) Build(keys models.Keys, seed uint64, kinds models.Kinds) (*Model, error) {
	m, err := build(o.Describe(keys), seed, !o.HasWeights(), kinds)
	if err != nil || !o.HasWeights() {
		return m, err
	}
	if err := o.fill(m); err != nil {
		return nil, fmt.Errorf("%s: %w", o.name, err)
	}
	return m, nil
}
