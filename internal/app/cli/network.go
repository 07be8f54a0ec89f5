package cli

import (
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
	flags.StringVar(&f.advertise, "advertise", "", "the `HOST` under which others reach this one (default: that of --listen)")
	flags.Uint16Var(&f.grpcPort, "grpc-port", 0, "the `PORT` for steps and sums, beside that of --listen (default: any free one)")
}
