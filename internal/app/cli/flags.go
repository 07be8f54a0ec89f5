package cli

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
)

// maxCount bounds --workers, --min-workers and --threads: it is more than one
// run can use, and stops a slip of the finger from exhausting the machine.
const maxCount = 4096

// count is the value of a flag that takes a number from 1 to maxCount.
type count int

func (c *count) Type() string   { return "int" }
func (c *count) String() string { return strconv.Itoa(int(*c)) }

func (c *count) Set(text string) error {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > maxCount {
		return fmt.Errorf("want a whole number from 1 to %d", maxCount)
	}
	*c = count(n)
	return nil
}

// repeated is the value of a flag that may be given several times. An empty one, as from a script's unset variable, does not count.
type repeated []string

func (r *repeated) Type() string   { return "string" }
func (r *repeated) String() string { return strings.Join(*r, ",") }

func (r *repeated) Set(text string) error {
	if text != "" && !slices.Contains(*r, text) {
		*r = append(*r, text)
	}
	return nil
}

// checkAddress refuses a flag's value that is not HOST:PORT.
func checkAddress(flag, address string) error {
	_, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return badInput(fmt.Errorf("%s %q: want HOST:PORT, such as 127.0.0.1:7946", flag, address))
	}
	return nil
}

// arguments checks the number of a command's arguments, and shows its usage if that is wrong.
func arguments(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return errors.New("an argument is missing; usage: " + command.UseLine())
		case len(args) > most:
			return fmt.Errorf("unexpected argument %q; usage: %s", args[most], command.UseLine())
		}
		return nil
	}
}

// runFlags are the flags of every command that runs a job.
type runFlags struct {
	dir  string
	sets []string
	json bool

	metrics string
	logs    logFlags
}

func (f *runFlags) addTo(command *cobra.Command, dirUsage string) {
	flags := command.Flags()
	flags.StringVar(&f.dir, "run", "", dirUsage)
	flags.BoolVar(&f.json, "json", false, "write the run's events to standard output, one JSON object a line")
	f.logs.addTo(command, "warn")
}

func (f *runFlags) addSetTo(command *cobra.Command) {
	command.Flags().StringArrayVar(&f.sets, "set", nil, "change a key of the job, as `KEY=VALUE`; can be repeated")
}
