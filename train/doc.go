// Package train turns a job file into a program that trains a model: a built-in one, or a [Kind] of your own.
//
// [ReadJob] reads the file, [Prepare] checks its data and gives the job that a
// coordinator runs, and [Factory] builds each worker's side of it. The keys of
// a job file are described in docs/job-file.md.
package train
