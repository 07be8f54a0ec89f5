package huggingface

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"
)

const (
	configName          = "config.json"
	generationName      = "generation_config.json"
	tokenizerName       = "tokenizer.json"
	tokenizerConfigName = "tokenizer_config.json"
	specialTokensName   = "special_tokens_map.json"
	chatTemplateName    = "chat_template.jinja"
	weightsName         = "model.safetensors"
	indexName           = "model.safetensors.index.json"

	// maxSmallFile bounds the index and each companion. Real ones have tens of kilobytes, and seldom a megabyte.
	maxSmallFile = 8 << 20
)

// companionNames starts with config.json, which publish relies on.
var companionNames = []string{configName, generationName, tokenizerConfigName, specialTokensName, chatTemplateName}

var errNoConfig = errors.New(configName + " is missing: give a folder that transformers or lockstep export has written")

// Files holds a folder's files by name, wherever they are. Only ReadAt and Size are called.
type Files map[string]*io.SectionReader

// read returns the text of a file that is there, less a byte order mark.
func (f Files) read(name string, limit int64) ([]byte, error) {
	size := f[name].Size()
	if size > limit {
		return nil, fmt.Errorf("%s has %d bytes, over the limit of %d", name, size, limit)
	}
	text := make([]byte, size)
	if _, err := io.ReadFull(io.NewSectionReader(f[name], 0, size), text); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if !utf8.Valid(text) {
		return nil, fmt.Errorf("%s is not UTF-8, which transformers needs too", name)
	}
	if err := checkNotPointer(name, f[name]); err != nil {
		return nil, err
	}
	return bytes.TrimPrefix(text, []byte("\ufeff")), nil
}

// checkNotPointer refuses what git clone leaves in place of a large file when Git LFS is not installed.
func checkNotPointer(name string, file *io.SectionReader) error {
	const pointer = "version https://git-lfs"
	var start [len(pointer)]byte
	if n, _ := file.ReadAt(start[:], 0); string(start[:n]) == pointer { // The next read reports an error.
		return fmt.Errorf("%s is only a pointer of Git LFS: run git lfs pull in the folder", name)
	}
	return nil
}
