package rowmodel

import (
	"bufio"
	"cmp"
	"fmt"
	"os"

	"github.com/lockstep/lockstep/internal/data/cache"
	"github.com/lockstep/lockstep/internal/data/inputfile"
	"github.com/lockstep/lockstep/internal/programs/languagemodel"
	"github.com/lockstep/lockstep/internal/programs/weights"
	"github.com/lockstep/lockstep/internal/runfolder"
	"github.com/lockstep/lockstep/internal/weightfile"
)

// NeedsExport reports whether model.init names weights that workers cannot read as they are: a run, or an NPZ file.
func NeedsExport(path string) bool { return runfolder.Is(path) || weightfile.IsNPZ(path) }

// Export returns such weights as a safetensors file in the cache, with the bytes that "lockstep export" would write.
func Export(path string) (_ *inputfile.File, warnings []string, err error) {
	saved, err := weights.Read(path)
	if err == nil {
		saved, err = languagemodel.Whole(saved)
	}
	if err != nil {
		return nil, nil, err
	}
	folder, err := cache.For("models")
	if err != nil {
		return nil, nil, fmt.Errorf("the weights of %s need a cache folder: %w", path, err)
	}
	file, err := folder.Write(&cache.Progress{Work: "Exporting " + path}, func(file *os.File) (string, error) {
		out := bufio.NewWriter(file)
		return "init", cmp.Or(saved.WriteSafetensors(out), out.Flush())
	})
	return file, saved.Warnings, err
}
