package cli_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
)

// stripesJob has sizes that divide nothing. An epoch's last batch leaves some replicas one row, and others none.
const stripesJob = `steps = 7
replicas = 5
batch = 22

[data]
train = "images.npy"
train_labels = "classes.npy"
validation = "images.npy"
validation_labels = "classes.npy"
flip = true
shift = 1

[optimizer]
lr = 0.01
clip_norm = 1.0

[model]
`

var imageModels = map[string]string{
	"cnn":        "kind = 'cnn'\nchannels = [9, 17]\nhidden = [11, 6]\ndropout = 0.1",
	"resnet-3x3": "kind = 'resnet'\nchannels = [8, 11]",
	"resnet-7x7": "kind = 'resnet'\nchannels = [5, 9]\nblocks = [2, 1]\nstem = '7x7'",
}

func TestImageModelsKeepTheirBitsOnAnyWorkersThreadsAndKernels(t *testing.T) {
	for name, keys := range imageModels {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFolder(t)
			f.WriteStripes(47, 11, 10, 3)
			f.Write("job.toml", stripesJob+keys)
			want := f.calm()
			train := func(f folder, run string, workers, threads int, flags ...string) ending {
				flags = append(flags, "--run", run, "--workers", strconv.Itoa(workers), "--threads", strconv.Itoa(threads))
				return f.ending(run, f.run(append([]string{"train", "job.toml", "--json"}, flags...)...))
			}
			for kernel, present := range kernels {
				if present {
					assert.Equal(t, want, train(f.with("LOCKSTEP_KERNEL="+kernel), kernel, 2, 2), kernel)
				}
			}
			train(f, "resumed", 1, 3, "--set", "steps=4")
			resumed := train(f, "resumed", 3, 1)
			assert.Equal(t, want.hash, resumed.hash)
			assert.Equal(t, want.metrics, resumed.metrics)
		})
	}
}
