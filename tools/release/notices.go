package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const preface = `The lockstep program contains the following work of others.
The source of each Go module, unchanged, is published under the path and version given here:
"go mod download PATH@VERSION" fetches it.
`

var (
	legalName   = regexp.MustCompile(`(?i)^(licen[cs]e|copying|copyright|notice|patents)(-\w+)?(\.txt|\.md)?$`)
	licenceName = regexp.MustCompile(`(?i)^(licen[cs]e|copying)`)
)

// A linkedPackage is what "go list" tells of a package in the binary.
type linkedPackage struct {
	ImportPath, Dir string
	EmbedFiles      []string
	Module          *linkedModule // nil in the standard library
}

type linkedModule struct {
	Path, Version, Dir string
	Main               bool
}

// notices returns the licences and credits of all that the target's binary contains.
func (t target) notices() ([]byte, error) {
	settings, err := t.goCommand("env", "GOVERSION", "GOROOT")
	if err != nil {
		return nil, err
	}
	goVersion, goRoot, _ := strings.Cut(strings.TrimSpace(string(settings)), "\n")
	packages := []linkedPackage{{Dir: goRoot, Module: &linkedModule{Path: "Go", Version: goVersion, Dir: goRoot}}}

	listing, err := t.goCommand("list", "-deps", "-json=ImportPath,Dir,EmbedFiles,Module", mainPackage)
	if err != nil {
		return nil, err
	}
	for decoder := json.NewDecoder(bytes.NewReader(listing)); decoder.More(); {
		var p linkedPackage
		if err := decoder.Decode(&p); err != nil {
			return nil, err
		}
		if p.Module != nil {
			packages = append(packages, p)
		}
	}
	return noticesOf(packages)
}

func noticesOf(packages []linkedPackage) ([]byte, error) {
	sections := map[string]string{} // by heading
	for _, p := range packages {
		if err := p.addCredit(sections); err != nil {
			return nil, err
		}
		if p.Module.Main {
			continue
		}
		if err := p.addLicences(sections); err != nil {
			return nil, err
		}
	}
	notices := []byte(preface)
	for _, heading := range slices.Sorted(maps.Keys(sections)) {
		notices = fmt.Appendf(notices, "\n======== %s\n\n%s\n", heading, strings.TrimRight(sections[heading], "\r\n"))
	}
	return notices, nil
}

func (p linkedPackage) addCredit(sections map[string]string) error {
	credit, found := credits[p.ImportPath]
	switch {
	case !found && p.Module.Main && len(p.EmbedFiles) > 0:
		return fmt.Errorf("%s embeds %s: say whose that is in tools/release/credits.go", p.ImportPath, p.EmbedFiles[0])
	case !found:
		return nil
	}
	sections[p.ImportPath] = credit.text
	if credit.file == "" {
		return nil
	}
	text, err := os.ReadFile(filepath.Join(p.Dir, credit.file))
	sections[p.ImportPath] += "\n\n" + string(text)
	return err
}

// addLicences looks in each folder from the package's up to its module's, as copied code keeps its licence beside it.
func (p linkedPackage) addLicences(sections map[string]string) error {
	licensed := false
	for dir := p.Dir; strings.HasPrefix(dir, p.Module.Dir); dir = filepath.Dir(dir) {
		paths, err := legalFiles(dir)
		if err != nil {
			return err
		}
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				return err
			}
			name := filepath.ToSlash(path[len(p.Module.Dir)+1:])
			sections[p.Module.Path+" "+p.Module.Version+": "+name] = string(text)
			licensed = licensed || licenceName.MatchString(filepath.Base(path))
		}
	}
	if !licensed {
		return fmt.Errorf("%s has no licence file in %s", p.Module.Path, p.Module.Dir)
	}
	return nil
}

func legalFiles(dir string) (paths []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if !entry.IsDir() && legalName.MatchString(entry.Name()) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths, err
}
