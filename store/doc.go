// Package store keeps a run in a folder: its job, summaries, events and checkpoints.
//
// One [Writer] at a time holds a run. It batches what it is given, so that training does not wait for
// the disk, and a kill at any moment leaves a folder that opens. To resume, load the newest checkpoint
// and rewind to its step.
//
// A program of one process needs only [Open], [Writer.Record] at each step, and Close.
//
// Everything stored carries a checksum. Damage gives [ErrCorrupt], never a wrong or shorter answer.
// The files are described in docs/run-folder.md. To read a run, use package runview.
package store
