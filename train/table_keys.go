package train

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/data/table"
	"github.com/lockstep/lockstep/internal/jobkey"
	"github.com/lockstep/lockstep/replica"
)

// hasTableFolder tells a folder of tables from one of images. Without a target to say so, it must have nothing else but hidden files.
func (d dataKeys) hasTableFolder() bool {
	if len(d.TargetNames()) > 0 {
		_, err := table.List(d.Train)
		return !errors.Is(err, table.ErrNoTable)
	}
	entries, _ := os.ReadDir(d.Train.First()) // Listing meets any error again.
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return strings.IndexAny(e.Name(), "_.") == 0 })
	isPart := func(e os.DirEntry) bool {
		return table.HasName(e.Name()) || e.IsDir() && strings.Contains(e.Name(), "=")
	}
	return len(entries) > 0 && !slices.ContainsFunc(entries, func(e os.DirEntry) bool { return !isPart(e) })
}

// checkSplit refuses a key of the split that could have no effect.
func (d dataKeys) checkSplit() error {
	key := "data.split_by"
	if d.SplitAfter != "" {
		key = "data.split_after"
	}
	switch {
	case d.SplitBy+d.SplitAfter == "":
	case len(d.Validation) > 0:
		return jobkey.Bad(key, "holds out rows of data.train, but data.validation names the rows to validate on: keep one")
	case d.ValidationFraction == 0:
		return jobkey.Bad(key, "needs a data.validation_fraction above 0")
	}
	return nil
}

// addTable opens the files, folders and patterns of a key. A lone file has the key as its name, as in the first release.
// One of several has its number too, and its partition, so that the job's identity has those.
func (in *inputs) addTable(key string, paths jobkey.Paths) (notes []string, err error) {
	listing, err := table.List(paths)
	for i, part := range listing.Parts {
		name := key
		if len(listing.Parts) > 1 || part.Partition != "" {
			name = fmt.Sprintf("%s[%05d]%s", key, i+1, strings.ToValidUTF8(part.Partition, "\ufffd"))
		}
		if err := in.addPath(name, part.Path); err != nil {
			return nil, err
		}
	}
	return listing.Notes(), err
}

// filesOf returns the inputs that addTable or addPath made of a key.
func filesOf(key string, inputs map[string]replica.Input) (files []data.File) {
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		if rest, found := strings.CutPrefix(name, key); found && (rest == "" || rest[0] == '[') {
			_, partition, _ := strings.Cut(rest, "]")
			files = append(files, fileOf(inputs[name]))
			files[len(files)-1].Partition = partition
		}
	}
	return files
}

func fileOf(input replica.Input) data.File {
	return data.File{Name: input.Name, Content: input.SectionReader, SHA256: input.SHA256}
}
