package cli_test

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"syscall"

	"github.com/lockstep/lockstep/internal/programs/userprogram"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/tensor"
)

// These variables act before the command does.
const (
	// asNobody gives up root, to whom no file is read-only.
	asNobody = "LOCKSTEP_TEST_AS_NOBODY"
	// freezeAtStart has the first worker of train stop itself.
	freezeAtStart = "LOCKSTEP_TEST_FREEZE_AT_START"
)

const nobody = 65534

func init() {
	if os.Getenv(asNobody) != "" && os.Geteuid() == 0 {
		check(syscall.Setgid(nobody))
		check(syscall.Setuid(nobody))
	}
	if os.Getenv(freezeAtStart) != "" {
		freezeFirstWorker()
	}
	ownPrograms = append(ownPrograms, userprogram.New("trouble", troubleKeys{}, trouble))
}

// troubleKeys choose what goes wrong in a program that ends once the working folder has a file named stop.
type troubleKeys struct {
	LoadForEver     bool `toml:"load_for_ever"`
	FreezeInLoading bool `toml:"freeze_in_loading"`
	// Shortages is how many workers run out of memory.
	Shortages int `toml:"shortages"`
	// Kills is how many workers die with replica 5 in step 2.
	Kills int `toml:"kills"`
}

func trouble(_ replica.Spec, keys troubleKeys) (replica.Program, error) {
	if keys.LoadForEver {
		fmt.Println("loading")
		select {}
	}
	if keys.FreezeInLoading {
		freezeFirstWorker()
	}
	count := tensor.Scalar(int64(0))
	return replica.Program{
		State: replica.Tensors{"count": count},
		Compute: func(c *replica.Context) error {
			if c.ID == 5 && c.Step == 2 && isAmongFirst(keys.Shortages, "short") {
				exhaustMemory()
			}
			if c.ID == 5 && c.Step == 2 && isAmongFirst(keys.Kills, "killed") {
				check(syscall.Kill(os.Getpid(), syscall.SIGKILL))
			}
			c.Sum("id", tensor.Scalar(int64(c.ID)))
			return nil
		},
		Apply: func(c *replica.Context, total replica.Tensors) error {
			if _, err := os.Stat("stop"); err == nil {
				c.Stop()
			}
			return tensor.AddInto(count, count, total["id"])
		},
	}, nil
}

// isAmongFirst is true for so many calls, over all processes in the working folder.
func isAmongFirst(calls int, mark string) bool {
	for i := range calls {
		if os.Mkdir(fmt.Sprint(mark, i), 0o777) == nil {
			return true
		}
	}
	return false
}

func freezeFirstWorker() {
	if slices.Contains(os.Args, "--lifeline") && isAmongFirst(1, "frozen") {
		// A signal to the process may go to another thread, and this one could then get as far as joining.
		runtime.LockOSThread()
		check(syscall.Tgkill(os.Getpid(), syscall.Gettid(), syscall.SIGSTOP))
	}
}

// exhaustMemory asks for 4 GiB under a limit that allows one more.
func exhaustMemory() {
	status, err := os.ReadFile("/proc/self/status")
	check(err)
	kibibytes, err := strconv.ParseUint(string(regexp.MustCompile(`VmData:\s*(\d+)`).FindSubmatch(status)[1]), 10, 64)
	check(err)
	limit := kibibytes<<10 + 1<<30
	check(syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: limit, Max: limit}))
	runtime.KeepAlive(make([]byte, 4<<30))
}
