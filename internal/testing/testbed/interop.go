package testbed

import (
	"cmp"
	"os"
	"path/filepath"
)

// RunInterop runs a script of the checkout with the real PyTorch, transformers and tokenizers. It calls Skip if they are not installed.
func (f Folder) RunInterop(script string, args ...string) Outcome {
	f.T.Helper()
	cache := cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(os.Getenv("HOME"), ".cache"))
	python := filepath.Join(cache, "lockstep", "peers", "interop", "bin", "python")
	if _, err := os.Stat(python); err != nil {
		Skip(f.T, "it needs transformers and tokenizers: run .ci/install interop")
	}
	return f.With("HF_HUB_OFFLINE=1").Run(python, append([]string{Path(script)}, args...)...)
}
