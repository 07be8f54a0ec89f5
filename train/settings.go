package train

import "github.com/lockstep/lockstep/internal/jobfile"

// settings is what a worker needs of a job besides its seed, replicas and
// inputs. It is part of the job's identity, so its JSON holds no path and no
// length: a run may move, and may be made longer.
type settings struct {
	Batch     int          `json:"batch"`
	Data      dataSettings `json:"data"`
	Model     Model        `json:"model"`
	Optimizer Optimizer    `json:"optimizer"`
}

type dataSettings struct {
	Data
	// Builtin names embedded data, which is no input as every worker has it.
	Builtin string `json:"builtin"`
}

func (j *Job) settings() settings {
	s := settings{Batch: j.Batch, Data: dataSettings{Data: j.Data}, Model: j.Model, Optimizer: j.Optimizer}
	if j.Data.Train == digitsPath {
		s.Data.Builtin = digitsPath
	}
	return s
}

func (s settings) check() error {
	return firstError(jobfile.Within("batch", s.Batch, 1, maxBatch), s.Data.check(), s.Model.check(), s.Optimizer.check())
}
