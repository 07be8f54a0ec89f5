package huggingface

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
)

// maxShards bounds the open files. The largest published Llama has 191.
const maxShards = 1000

// shardName matches the names that are plain on every system, and so stay in the folder.
var shardName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_ .+-]{0,200}\.safetensors$`)

// readIndex returns the files that hold the weights. If there is an index, it also returns the shard of each tensor.
func readIndex(files Files) (shards []string, shardOf map[string]string, err error) {
	switch {
	case files[weightsName] != nil: // transformers prefers it too
		return []string{weightsName}, nil, nil
	case files[indexName] == nil:
		return nil, nil, fmt.Errorf("the weights are missing: there is neither %s nor %s", weightsName, indexName)
	}
	text, err := files.read(indexName, maxSmallFile)
	if err != nil {
		return nil, nil, err
	}
	index, err := parseObject(text)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", indexName, err)
	}
	if json.Unmarshal(index["weight_map"], &shardOf) != nil || len(shardOf) == 0 {
		return nil, nil, fmt.Errorf("%s: weight_map must name a file for each tensor", indexName)
	}
	shards = slices.Compact(slices.Sorted(maps.Values(shardOf)))
	if len(shards) > maxShards {
		return nil, nil, fmt.Errorf("%s names %d shards, over the limit of %d", indexName, len(shards), maxShards)
	}
	for _, name := range shards {
		if !shardName.MatchString(name) || !filepath.IsLocal(name) {
			return nil, nil, fmt.Errorf("%s: the shard %.200q must be the plain name of a .safetensors file in the folder", indexName, name)
		}
	}
	return shards, shardOf, nil
}

func missingShard(name string) error {
	return fmt.Errorf("%s is missing, though %s names it", name, indexName)
}
