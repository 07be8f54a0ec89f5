package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
)

const (
	modulePath = "github.com/lockstep/lockstep"

	// unversioned is Go's word for a build that it can tie to no commit.
	unversioned = "(devel)"
)

func version() string {
	build, ok := debug.ReadBuildInfo()
	if !ok {
		return unversioned
	}
	return describeBuild(build)
}

// describeBuild begins with Lockstep's version, in a user's own binary too.
func describeBuild(build *debug.BuildInfo) string {
	own := moduleVersion(&build.Main)
	var details []string
	for _, dependency := range build.Deps {
		if dependency.Path == modulePath {
			details = append(details, "in "+cmp.Or(build.Main.Path, build.Path)+" "+own)
			own = moduleVersion(dependency)
		}
	}
	for _, setting := range build.Settings {
		if setting.Key == "vcs.revision" {
			details = append(details, fmt.Sprintf("commit %.12s", setting.Value))
		}
	}
	details = append(details, build.GoVersion+" "+runtime.GOOS+"/"+runtime.GOARCH)
	return own + ", " + strings.Join(details, ", ")
}

func moduleVersion(module *debug.Module) string {
	if module.Replace != nil {
		return moduleVersion(module.Replace) + " from " + module.Replace.Path
	}
	return cmp.Or(module.Version, unversioned)
}
