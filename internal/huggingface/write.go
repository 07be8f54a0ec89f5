package huggingface

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/models/transformer"
	"github.com/lockstep/lockstep/internal/safetensors"
	"github.com/lockstep/lockstep/tensorio"
)

const (
	// The weights' metadata marks a folder as our export. A mark in config.json would be copied into whatever transformers saves from it.
	producerKey, producer = "producer", "lockstep"
	// stagingPrefix starts the name of the folder in which the files wait until all are written.
	stagingPrefix = ".lockstep-export-"
)

// Write writes a folder that transformers loads. The model's adapters must have been merged, and its own Config is used in place of the checkpoint's.
// The folder must pass [CheckOutput].
func Write(path string, m *transformer.Model, c Checkpoint) (err error) {
	c.Config = m.Config()
	small, err := c.smallFiles()
	if err != nil {
		return err
	}
	if err := CheckOutput(path); err != nil {
		return err
	}
	isNew := !exists(path, ".")
	if err := os.MkdirAll(path, 0o777); err != nil {
		return err
	}
	staging, err := os.MkdirTemp(path, stagingPrefix)
	if err != nil {
		return err
	}
	defer func() {
		if err = errors.Join(err, os.RemoveAll(staging)); err != nil && isNew {
			_ = os.Remove(path) // The first error is the one to report.
		}
	}()
	for name, text := range small {
		if err := writeFile(filepath.Join(staging, name), func(w io.Writer) error { _, err := w.Write(text); return err }); err != nil {
			return err
		}
	}
	// transformers 4 refuses weights whose metadata names no format.
	weights := tensorio.Safetensors{Tensors: m.LlamaWeights(), Metadata: map[string]string{"format": "pt", producerKey: producer}}
	if err := writeFile(filepath.Join(staging, weightsName), func(w io.Writer) error { return tensorio.WriteSafetensors(w, weights) }); err != nil {
		return err
	}
	return publish(staging, path)
}

// CheckOutput refuses a path unless it is new, an empty folder, or an earlier export. There [Write] replaces only the files that an export can have.
func CheckOutput(path string) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.IsDir():
		return errors.New("it is a file, and this format needs a folder")
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return strings.HasPrefix(entry.Name(), stagingPrefix) })
	if len(entries) > 0 && !isExport(path) {
		return fmt.Errorf("the folder holds %q, and is not an earlier export: give a new or empty folder", entries[0].Name())
	}
	return nil
}

func isExport(path string) bool {
	folder := Folder{Files: Files{}, path: path}
	defer func() { _ = folder.Close() }() // It was only read.
	if folder.openFile(weightsName) != nil {
		return false
	}
	header, err := safetensors.ReadHeader(folder.Files[weightsName])
	return err == nil && header.Metadata[producerKey] == producer
}

func writeFile(path string, write func(io.Writer) error) (err error) {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	buffered := bufio.NewWriter(file)
	if err := write(buffered); err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	return file.Sync()
}

// publish moves the files into place. The old config.json goes first and the new one comes last, so a mix of two exports never loads.
func publish(staging, path string) error {
	for _, name := range companionNames {
		if err := os.Remove(filepath.Join(path, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for _, name := range slices.Backward(append(slices.Clip(companionNames), tokenizerName, weightsName)) {
		if exists(staging, name) {
			if err := os.Rename(filepath.Join(staging, name), filepath.Join(path, name)); err != nil {
				return err
			}
		}
	}
	return nil
}
