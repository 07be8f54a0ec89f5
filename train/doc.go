// Package train runs from Go what the command "lockstep train" does, and loads the model that results.
//
// [ReadJob] turns a job file into a job, and [Factory] gives the program that trains it. Pass both to
// Run of package cluster, and then open the run's folder with [Load]. To train a kind of model
// from package model, also pass it to those three functions, through [KindOf].
//
// The keys of a job file are described in docs/job-file.md.
package train
