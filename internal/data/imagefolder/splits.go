package imagefolder

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

// splitName matches the folders of a data set that comes divided, such as "train", "seg_test" and "Validation Set".
var splitName = regexp.MustCompile(`(?i)(?:^|[_ -])(?:(train(?:ing)?)|(val(?:id(?:ation)?)?|dev)|(test(?:ing)?))(?:[_ -]?(?:set|data|images))?$`)

// Splits are the parts of a data set. Each is the path of a folder of classes, or empty.
type Splits struct{ Train, Validation, Test string }

// FindSplits reports whether a folder's subfolders are such parts, and not classes.
// A subfolder called "train" is a class if it stands beside others, none of which is named as a part.
func FindSplits(path string) (s Splits, found bool) {
	entries, _ := os.ReadDir(path) // Listing meets any error again.
	folders := 0
	for _, e := range entries {
		folder := filepath.Join(path, e.Name())
		if info, err := os.Stat(folder); err != nil || !info.IsDir() || isHidden(e.Name()) {
			continue
		}
		folders++
		match := splitName.FindStringSubmatch(e.Name())
		for i, part := range []*string{&s.Train, &s.Validation, &s.Test} {
			if match != nil && match[i+1] != "" && *part == "" {
				*part = unwrap(folder)
			}
		}
	}
	return s, s.Train != "" && (folders == 1 || s.Validation != "" || s.Test != "")
}

// unwrap passes over the level that unpacking an archive often doubles, as in train/train.
func unwrap(folder string) string {
	entries, _ := os.ReadDir(folder) // Listing meets any error again.
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return isHidden(e.Name()) })
	if name := filepath.Base(folder); len(entries) == 1 && entries[0].Name() == name {
		return filepath.Join(folder, name)
	}
	return folder
}
