package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

// networkFlags say where a coordinator or a worker listens.
type networkFlags struct {
	listen    string
	advertise string
	grpcPort  uint16
}

func (f *networkFlags) addTo(command *cobra.Command, listen, listenUsage string) {
	flags := command.Flags()
	flags.StringVar(&f.listen, "listen", listen, listenUsage)
	flags.StringVar(&f.advertise, "advertise", "", "the `HOST` at which others reach this machine (default: the host of --listen)")
	flags.Uint16Var(&f.grpcPort, "grpc-port", 0, "a second `PORT`, for steps and gradients (default: any free one)")
}

// joinFlags say where a worker or a standby finds its run.
type joinFlags struct {
	join     []string
	patience time.Duration
}

func (f *joinFlags) addTo(command *cobra.Command, joinUsage, patienceUsage string) {
	command.Flags().StringSliceVar(&f.join, "join", nil, joinUsage)
	command.Flags().DurationVar(&f.patience, "patience", 2*time.Minute, patienceUsage)
}

// addresses checks both flags.
func (f *joinFlags) addresses() (addresses []string, err error) {
	if len(f.join) == 0 {
		return nil, badInput(errors.New("--join HOST:PORT is required"))
	}
	if f.patience <= 0 {
		return nil, badInput(fmt.Errorf("--patience %s: want a time above zero, such as 90s", f.patience))
	}
	for _, address := range f.join {
		address = strings.TrimSpace(address)
		if err := checkAddress("--join", address); err != nil {
			return nil, err
		}
		addresses = append(addresses, address)
	}
	return addresses, nil
}
