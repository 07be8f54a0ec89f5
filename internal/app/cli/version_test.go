package cli

import (
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheVersionIsLockstepsHoweverItWasBuilt(t *testing.T) {
	released := debug.Module{Path: modulePath, Version: "v1.2.0"}
	replaced := debug.Module{Path: modulePath, Version: "v1.2.0", Replace: &debug.Module{Path: "../fork", Version: "(devel)"}}
	users := debug.Module{Path: "example.com/mine", Version: "v3.0.0"}
	other := debug.Module{Path: "example.com/other", Version: "v9.0.0"}
	commit := []debug.BuildSetting{{Key: "vcs", Value: "git"}, {Key: "vcs.revision", Value: "0123456789abcdef"}}
	for want, build := range map[string]debug.BuildInfo{
		"v1.2.0":                      {Main: released, Deps: []*debug.Module{&other}},
		"v1.2.0, commit 0123456789ab": {Main: released, Settings: commit},
		"(devel)":                     {},
		"v1.2.0, in example.com/mine v3.0.0, commit 0123456789ab": {Main: users, Deps: []*debug.Module{&other, &released}, Settings: commit},
		"(devel) from ../fork, in example.com/mine v3.0.0":        {Main: users, Deps: []*debug.Module{&replaced}},
	} {
		build.GoVersion = "go1.26.0"
		assert.Equal(t, want+", go1.26.0 "+runtime.GOOS+"/"+runtime.GOARCH, describeBuild(&build))
	}
}

func TestEveryProgramPrintsTheVersion(t *testing.T) {
	var out strings.Builder
	assert.Zero(t, Run([]string{"--version"}, &out, &out))
	assert.Equal(t, "lockstep version "+version()+"\n", out.String())
	for _, name := range []string{"coordinator", "worker"} {
		out.Reset()
		assert.Zero(t, RunAlone(name, []string{"--version"}, &out, &out))
		assert.Equal(t, name+" version "+version()+"\n", out.String())
	}
}
