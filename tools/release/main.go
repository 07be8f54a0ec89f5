// Command release builds the release archives of the current commit, and their checksums.
//
//	go run ./tools/release OUT OS/ARCH...
package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
)

const checksumsName = "SHA256SUMS"

func main() {
	if len(os.Args) < 3 {
		fmt.Fprintln(os.Stderr, "usage: dist OUT OS/ARCH...")
		os.Exit(2)
	}
	if err := release(".", os.Args[1], os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

// release builds in a clone, so that no uncommitted file reaches an archive,
// and so that Go stamps the version, which it does not do in a git worktree.
func release(repository, out string, platforms []string) error {
	clone, err := os.MkdirTemp("", "lockstep-dist-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(clone) }()
	if _, err := output(repository, nil, "git", "clone", "--quiet", "--config", "core.autocrlf=false", ".", clone); err != nil {
		return err
	}
	if err := os.MkdirAll(out, 0o777); err != nil {
		return err
	}
	var checksums bytes.Buffer
	for _, platform := range platforms {
		name, packed, err := buildArchive(clone, platform)
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		if err := os.WriteFile(filepath.Join(out, name), packed, 0o666); err != nil {
			return err
		}
		fmt.Println(filepath.Join(out, name))
		fmt.Fprintf(&checksums, "%x  %s\n", sha256.Sum256(packed), name)
	}
	return os.WriteFile(filepath.Join(out, checksumsName), checksums.Bytes(), 0o666)
}
