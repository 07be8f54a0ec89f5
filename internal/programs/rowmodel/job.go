package rowmodel

import (
	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/store"
)

// A JobText is a training job before it is parsed.
type JobText struct {
	// Path is the job's file. If it is empty, Source is the job where IsSource is set, and otherwise Sets alone describe it.
	Path, Source string
	IsSource     bool
	Sets         []string
	// Run is the job that the folder of the run already has, or zero.
	Run store.Job
}

// ReadJob is train.ReadJob for a job that may go on with a stored run, whose decisions about the data it then keeps.
// Package train sets it, and so need not make it public.
var ReadJob func(JobText, models.Kinds) (job store.Job, notes []string, err error)
