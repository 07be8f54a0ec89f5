package main

import (
	"bytes"
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const mainPackage = "./cmd/lockstep"

// A target is a checkout and the platform to build it for.
type target struct{ source, os, arch string }

// buildArchive returns the name and the bytes of one platform's archive.
func buildArchive(source, platform string) (string, []byte, error) {
	goos, goarch, ok := strings.Cut(platform, "/")
	if !ok {
		return "", nil, errors.New("want OS/ARCH, such as linux/amd64")
	}
	t := target{source, goos, goarch}
	notices, err := t.notices()
	if err != nil {
		return "", nil, err
	}
	binary, err := t.compile()
	if err != nil {
		return "", nil, err
	}
	version, committed, err := stamp(binary)
	if err != nil {
		return "", nil, err
	}
	documents, err := t.documents()
	if err != nil {
		return "", nil, err
	}

	program, ending, pack := "lockstep", ".tar.gz", archive.tarGz
	if goos == "windows" {
		program, ending, pack = "lockstep.exe", ".zip", archive.zip
	}
	a := archive{
		folder:   strings.Join([]string{"lockstep", version, goos, goarch}, "_"),
		modified: committed,
		files:    append(documents, file{"NOTICES.txt", 0o644, notices}, file{program, 0o755, binary}),
	}
	packed, err := pack(a)
	return a.folder + ending, packed, err
}

func (t target) compile() ([]byte, error) {
	// Go would call a checkout modified if it held an earlier platform's binary.
	path := filepath.Join(t.source, ".git", "lockstep")
	if _, err := t.goCommand("build", "-trimpath", "-buildvcs=true", "-ldflags=-s -w", "-o", path, mainPackage); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// stamp returns the version that a binary prints, and the time of its commit.
func stamp(binary []byte) (version string, committed time.Time, err error) {
	build, err := buildinfo.Read(bytes.NewReader(binary))
	if err != nil {
		return "", time.Time{}, err
	}
	for _, setting := range build.Settings {
		if setting.Key == "vcs.time" {
			committed, err = time.Parse(time.RFC3339, setting.Value)
			return build.Main.Version, committed, err
		}
	}
	return "", time.Time{}, errors.New("the binary names no commit")
}

// documents returns the README, and the project's own licence if it has one.
func (t target) documents() (files []file, err error) {
	legal, err := legalFiles(t.source)
	if err != nil {
		return nil, err
	}
	for _, path := range append(legal, filepath.Join(t.source, "README.md")) {
		content, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		files = append(files, file{filepath.Base(path), 0o644, content})
	}
	return files, nil
}

// goCommand overrides the builder's own settings, which would change the bytes or the CPUs that can run them.
func (t target) goCommand(args ...string) ([]byte, error) {
	env := []string{
		"GOOS=" + t.os, "GOARCH=" + t.arch, "CGO_ENABLED=0",
		"GOAMD64=v1", "GOARM64=v8.0", "GOFLAGS=-mod=readonly", "GOWORK=off",
	}
	return output(t.source, env, "go", args...)
}

func output(dir string, env []string, program string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	command := exec.Command(program, args...)
	command.Dir, command.Stderr = dir, &stderr
	command.Env = slices.Concat(command.Environ(), env)
	out, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", command, err, &stderr)
	}
	return out, nil
}
