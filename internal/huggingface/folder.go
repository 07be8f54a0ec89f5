package huggingface

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// A Folder is a checkpoint on disk, with the files that are needed open.
type Folder struct {
	Files Files

	path string
	open []*os.File
}

// IsFolder reports whether a path is meant as a checkpoint, and not as a run or a file. It may still be a broken one.
func IsFolder(path string) bool {
	return slices.ContainsFunc([]string{configName, indexName, adapterName}, func(name string) bool { return exists(path, name) })
}

// List returns the sorted names of the files that [Read] and [Load] need of a folder.
func List(path string) ([]string, error) {
	folder, err := Open(path)
	if err != nil {
		return nil, err
	}
	return slices.Sorted(maps.Keys(folder.Files)), folder.Close()
}

// Open opens the files that [Read] and [Load] need. It follows symbolic links, of which the Hub's cache is made.
func Open(path string) (*Folder, error) {
	folder := &Folder{Files: Files{}, path: path}
	if err := folder.openAll(); err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	return folder, nil
}

// Close closes the files.
func (f *Folder) Close() (err error) {
	for _, file := range f.open {
		err = errors.Join(err, file.Close())
	}
	f.open = nil
	return err
}

// adapterName makes transformers load a PEFT adapter on top of the weights.
const adapterName = "adapter_config.json"

func (f *Folder) openAll() error {
	if _, err := os.Stat(f.path); err != nil {
		return err
	}
	switch {
	case exists(f.path, adapterName):
		return fmt.Errorf("%s: a PEFT adapter is not supported: merge it into its model with merge_and_unload, and save that", adapterName)
	case !exists(f.path, configName):
		return errNoConfig
	}
	weights := weightsName
	if !exists(f.path, weights) {
		weights = indexName
	}
	for _, name := range append([]string{weights, tokenizerName}, companionNames...) {
		if exists(f.path, name) {
			if err := f.openFile(name); err != nil {
				return err
			}
		}
	}
	for _, pickle := range []string{"pytorch_model.bin", "pytorch_model.bin.index.json"} {
		if f.Files[weights] == nil && exists(f.path, pickle) {
			return fmt.Errorf("%s is not supported: load the model in transformers and save it again, which writes %s", pickle, weightsName)
		}
	}
	shards, _, err := readIndex(f.Files)
	if err != nil {
		return err
	}
	for _, name := range shards {
		if err := f.openFile(name); err != nil {
			return err
		}
	}
	return nil
}

func (f *Folder) openFile(name string) error {
	if f.Files[name] != nil {
		return nil
	}
	// Opening a pipe could wait for ever.
	info, err := os.Stat(filepath.Join(f.path, name))
	switch {
	case errors.Is(err, fs.ErrNotExist) && exists(f.path, name):
		return fmt.Errorf("%s is a link to a file that is missing", name)
	case errors.Is(err, fs.ErrNotExist):
		return missingShard(name)
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file", name)
	}
	file, err := os.Open(filepath.Join(f.path, name))
	if err != nil {
		return err
	}
	f.open, f.Files[name] = append(f.open, file), io.NewSectionReader(file, 0, info.Size())
	return nil
}

// exists is true of a broken link too, which must be reported and not passed over.
func exists(folder, name string) bool {
	_, err := os.Lstat(filepath.Join(folder, name))
	return err == nil
}
