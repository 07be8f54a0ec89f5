package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/programs/matmul"
)

type matmulFlags struct {
	launcher launchFlags
	replicas count
	job      matmul.Job
}

func matmulCommand(x Extensions) *cobra.Command {
	f := matmulFlags{launcher: launchFlags{extensions: x}, job: matmul.DefaultJob()}
	f.replicas = count(f.job.Replicas)
	command := &cobra.Command{
		Use:   "matmul A.npy B.npy -o C.npy",
		Short: "Multiply two NumPy arrays on worker processes",
		Long: `Multiply two NumPy arrays on worker processes of this machine. A is [..., m, k]
and B is [..., k, n], and their leading axes broadcast as in NumPy. The result
may be larger than memory, and is the same for any --workers and --threads.`,
		Example: `  lockstep matmul a.npy b.npy -o c.npy --workers 3
  lockstep matmul x.npy x.npy -o gram.npy --transpose-a --reduce mean --run runs/gram`,
		Args:   arguments(2, 2),
		PreRun: catchSignals,
		RunE:   f.run,
	}
	f.launcher.addTo(command, "keep the run, with its summaries, in `DIR` (default: keep none)")
	flags, product := command.Flags(), &f.job.Product
	flags.StringVarP(&product.Output, "output", "o", "", "write the result to the NPY `FILE` (required)")
	flags.Var(&f.replicas, "replicas", "divide the work among `R` replicas")
	flags.StringVar(&product.Reduce, "reduce", product.Reduce, "`HOW` to combine the products: concat keeps them all; sum and mean give one matrix")
	flags.BoolVar(&product.TransposeA, "transpose-a", false, "swap the last two axes of A")
	flags.BoolVar(&product.TransposeB, "transpose-b", false, "swap the last two axes of B")
	flags.BoolVar(&product.AdjointA, "adjoint-a", false, "transpose and conjugate A")
	flags.BoolVar(&product.AdjointB, "adjoint-b", false, "transpose and conjugate B")
	return command
}

func (f *matmulFlags) run(command *cobra.Command, args []string) error {
	f.job.Product.A, f.job.Product.B, f.job.Replicas = args[0], args[1], int(f.replicas)
	if err := f.check(); err != nil {
		return badInput(err)
	}
	t, err := matmulTask(f.job)
	if err != nil {
		return badInput(err)
	}
	return f.launcher.launch(command, t)
}

// check repeats some of the job's own checks, so that the errors name flags and not keys of a job file.
func (f *matmulFlags) check() error {
	switch p := f.job.Product; {
	case p.Output == "":
		return errors.New("-o C.npy is required")
	case p.TransposeA && p.AdjointA:
		return errors.New("--adjoint-a already transposes: leave out --transpose-a")
	case p.TransposeB && p.AdjointB:
		return errors.New("--adjoint-b already transposes: leave out --transpose-b")
	case p.Reduce != "concat" && p.Reduce != "sum" && p.Reduce != "mean":
		return fmt.Errorf("--reduce %q: want concat, sum or mean", p.Reduce)
	}
	return nil
}
