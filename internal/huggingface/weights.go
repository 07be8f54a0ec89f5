package huggingface

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/models/transformer"
	"github.com/lockstep/lockstep/internal/safetensors"
	"github.com/lockstep/lockstep/internal/weightless"
	"github.com/lockstep/lockstep/tensor"
)

const (
	embeddingName = "model.embed_tokens.weight"
	outputName    = "lm_head.weight"
	// Old checkpoints store the rotary frequencies. transformers computes them afresh, as we do.
	frequenciesSuffix = ".rotary_emb.inv_freq"
)

// CheckWeights checks the names, shapes and dtypes of a folder's tensors against a configuration. It reads only the files' headers.
func CheckWeights(files Files, c transformer.Config) error {
	_, err := findWeights(files, c)
	return err
}

// LoadInto copies a folder's weights into a model, a block at a time. It leaves the adapters alone, and for a blank weight only checks the values.
func LoadInto(files Files, m *transformer.Model) error {
	found, err := findWeights(files, m.Config())
	if err != nil {
		return err
	}
	weights, reader := m.LlamaWeights(), newBlockReader()
	loaded := map[string]storedTensor{}
	for _, stored := range found {
		values, err := tensor.Data[float32](weights[stored.target])
		if err != nil {
			return err
		}
		switch first, tied := loaded[stored.target]; {
		case tied:
			err = reader.compare(first, stored)
		case weightless.IsBlank(weights[stored.target]):
			err = reader.read(stored, nil)
		default:
			err = reader.read(stored, values)
		}
		if err != nil {
			return stored.blame(err)
		}
		loaded[stored.target] = stored
	}
	return nil
}

// findWeights returns the checked tensors in the files' order. A tied model may store its embedding under either name, or under both.
func findWeights(files Files, c transformer.Config) (found []storedTensor, err error) {
	if err := c.Check(); err != nil {
		return nil, err
	}
	shards, shardOf, err := readIndex(files)
	if err != nil {
		return nil, err
	}
	shapes, missing := c.LlamaShapes(), c.LlamaShapes()
	for _, shard := range shards {
		header, err := readHeader(files, shard)
		if err != nil {
			return nil, err
		}
		for _, entry := range header.Entries {
			if strings.HasSuffix(entry.Name, frequenciesSuffix) {
				continue
			}
			stored := storedTensor{entry: entry, shard: shard, target: entry.Name, data: header.Data(entry)}
			if entry.Name == outputName && !c.Untied {
				stored.target = embeddingName
			}
			if shardOf != nil && shardOf[entry.Name] != shard {
				return nil, stored.blame(fmt.Errorf("is not listed under this shard in %s", indexName))
			}
			if err := stored.check(shapes[stored.target]); err != nil {
				return nil, stored.blame(err)
			}
			delete(missing, stored.target)
			found = append(found, stored)
		}
	}
	return found, checkNoneMissing(slices.Sorted(maps.Keys(missing)))
}

func readHeader(files Files, shard string) (safetensors.Header, error) {
	if files[shard] == nil {
		return safetensors.Header{}, missingShard(shard)
	}
	if err := checkNotPointer(shard, files[shard]); err != nil {
		return safetensors.Header{}, err
	}
	header, err := safetensors.ReadHeader(files[shard])
	if err != nil {
		return safetensors.Header{}, fmt.Errorf("%s: %w", shard, err)
	}
	return header, nil
}

func checkNoneMissing(names []string) error {
	switch {
	case len(names) == 0:
		return nil
	case len(names) > 1:
		return fmt.Errorf("the weights lack %s and %d more of the tensors that %s calls for", names[0], len(names)-1, configName)
	case names[0] == outputName:
		return fmt.Errorf("the weights lack %s, and %s does not set tie_word_embeddings", outputName, configName)
	}
	return fmt.Errorf("the weights lack %s, which %s calls for", names[0], configName)
}
