// Package train turns a job file into a program that trains a model: a built-in one, or your own from package model, by [KindOf].
//
// [ReadJob] gives the job that a coordinator runs, [Factory] builds each worker's side
// of it, and [Load] opens the result. The keys of a job file are described in docs/job-file.md.
package train
