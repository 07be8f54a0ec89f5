//go:build slow && unix

package manual

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/testbed"
)

func TestManualCommandsSucceed(t *testing.T) {
	testbed.Need(t, "bash", "pkill")
	pages, bin := readPages(t), t.TempDir()
	goCommand(t, testbed.Path("."), "build", "-o", bin, "./cmd/...", "./docs/samples")
	for _, p := range pages {
		if !slices.ContainsFunc(p.blocks, func(b block) bool { return b.runs("sh") || b.runs("toml") }) {
			continue
		}
		t.Run(p.name, func(t *testing.T) {
			assert.NoError(t, runPage(t, p, bin))
		})
	}
}

func TestManualNamesTheLineOfACommandThatFails(t *testing.T) {
	for commands, want := range map[string]string{
		"true\nfalse\ntrue":                 "a.md:4: the command failed with status 1",
		"false | true":                      "a.md:3: the command failed",
		"(exit 3) &  # a comment\ntrue":     "a.md:3: the command failed with status 3",
		"false &\nwait":                     "a.md:3: the command failed",
		"echo worker --join elsewhere:7946": "a.md:3: --join elsewhere:7946 is not on loopback",
	} {
		p, err := parsePage("a.md", "#\n```sh\n"+commands+"\n```")
		require.NoError(t, err)
		assert.ErrorContains(t, runPage(t, p, t.TempDir()), want)
	}
}

func goCommand(t *testing.T, dir string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), "go", args...)
	command.Dir = dir
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return strings.TrimSpace(string(output))
}

// runPage runs a page's commands and jobs, with the programs of bin, and checks the output that the page shows.
func runPage(t *testing.T, p page, bin string) error {
	t.Helper()
	folder := testbed.NewFolder(t).With("PAGE="+p.name, "PATH="+bin+":"+os.Getenv("PATH"), "HOME="+t.TempDir(), "XDG_CACHE_HOME=")
	folder = folder.With("GOPROXY=off", "GOVCS=*:off") // a go command that lacks its marker fetches nothing
	for _, name := range []string{"GOCACHE", "GOMODCACHE"} {
		folder = folder.With(name + "=" + goCommand(t, ".", "env", name))
	}
	if strings.Contains(p.text, "[the folder of samples]") {
		folder.Run(filepath.Join(bin, "samples"), ".")
	} else {
		writeSamples(folder, p.text)
	}
	script := make([]string, strings.Count(p.text, "\n")+1)
	script[0] = fmt.Sprintf("source %q", testbed.Path("internal/testing/manual/testdata/prelude.sh"))
	for _, b := range p.blocks {
		switch file := fmt.Sprintf(".line-%d.%s", b.fence, b.language); {
		case b.savedAs != "":
			folder.Write(file, b.text())
			script[b.fence-1] = fmt.Sprintf("mkdir -p %q; cp %q %q", filepath.Dir(b.savedAs), filepath.Join(folder.Path, file), b.savedAs)
		case b.runs("toml"):
			if b.runBy != "" {
				goCommand(t, testbed.Path("examples"), "build", "-o", bin, "./"+b.runBy)
			}
			folder.Write(file, b.text())
			script[b.fence-1] = cmp.Or(b.runBy, "lockstep") + " train " + file
		case b.runs("sh"):
			script[b.fence-1] = "echo " + blockStart
			for i, line := range b.lines {
				command, err := b.command(line)
				if err != nil {
					return fmt.Errorf("%s:%d: %w", p.name, b.fence+1+i, err)
				}
				script[b.fence+i] = command
			}
			script[b.fence+len(b.lines)] = "wait"
		}
	}
	output, err := runScript(folder, strings.ReplaceAll(strings.Join(script, "\n"), "127.0.0.1:7946", testbed.FreeAddress(t)))
	if err != nil {
		return fmt.Errorf("%w, after:\n%s", err, output[max(0, len(output)-2000):])
	}
	return checkOutput(p, output)
}

var (
	comment    = regexp.MustCompile(`(^|\s+)#.*`)
	ourProgram = regexp.MustCompile(`^go run \./(cmd|docs)/`)
	address    = regexp.MustCompile(`--(?:join|listen|advertise|metrics)[ =](\S+)`)
)

// command returns what the script has in place of a line of the block.
func (b block) command(line string) (string, error) {
	line = comment.ReplaceAllString(strings.TrimSpace(line), "")
	if slices.ContainsFunc(b.linesNotRun, func(start string) bool { return strings.HasPrefix(line, start) }) {
		return "", nil
	}
	for _, m := range address.FindAllStringSubmatch(line, -1) {
		for host := range strings.SplitSeq(m[1], ",") {
			if !strings.HasPrefix(host, "127.0.0.1:") {
				return "", fmt.Errorf("%s is not on loopback: mark it as not run", m[0])
			}
		}
	}
	line = ourProgram.ReplaceAllString(line, "")
	switch {
	case strings.HasPrefix(line, "go mod edit -replace "+module+"="):
		return fmt.Sprintf("go work init . %q", testbed.Path(".")), nil
	case line == "go mod tidy": // It would fetch what the tests of our dependencies need.
		return "", nil
	case strings.HasSuffix(line, " &"):
		return line + " background[LINENO]=$!", nil
	case strings.HasPrefix(line+" ", "lockstep ui "):
		return "briefly " + line, nil
	}
	return line, nil
}

// runScript leaves no process behind: they are all in the shell's group, or are workers that die with one that is.
func runScript(folder testbed.Folder, script string) (output string, failure error) {
	t := folder.T
	log, err := os.Create(filepath.Join(t.TempDir(), "log")) // a pipe would make Wait wait for the background too
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), testbed.HangLimit)
	defer cancel()
	folder.Write(".page.sh", script)
	shell := exec.CommandContext(ctx, "bash", ".page.sh")
	shell.Dir, shell.Env, shell.Stdout, shell.Stderr = folder.Path, append(os.Environ(), folder.Env...), log, log
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	require.NoError(t, shell.Start())
	failure = shell.Wait()
	_ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) // Usually none is left.
	require.NoError(t, log.Close())
	text, err := os.ReadFile(log.Name())
	require.NoError(t, err)
	return string(text), failure
}
