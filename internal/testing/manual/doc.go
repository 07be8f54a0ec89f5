// Package manual tests that README.md, CONTRIBUTING.md and the pages in docs are true. Run it with `make test-docs`.
//
// The fenced blocks of a page are tried by their language:
//
//   - sh blocks run in order, in one bash and a new folder. That has the guides' samples if the page starts in
//     "the folder of samples", and otherwise small files of the names that the page uses.
//     Every command must succeed, those in the background too. `lockstep ui` is stopped once it serves, port 7946
//     becomes a free one, and `go run` of ./cmd/NAME or ./docs/samples runs the checkout's program.
//     A module that replaces Lockstep with a clone gets the checkout.
//   - text blocks are output of the sh block before them, which must print their lines in that order. It may print
//     others between them. … stands for any text, and times, speeds, ports and process IDs may differ.
//   - toml blocks are jobs, and are trained.
//   - go blocks are compiled, and run if they hold a test. Imports may be left out, and so may a function's body,
//     as `{ ... }`. Loose statements are put in a function.
//
// Any other block fails the test unless it is marked as not run. The commands and flags of lockstep are checked
// wherever they appear, in blocks that are not run and in code spans too. So are links, and Go names such as
// train.Load. Each row of docs/limits.md has a trial, which is run at the stated value and just past it.
//
// A marker is a comment on a line of its own, right above the block or another marker:
//
//	<!-- not run: REASON -->                   the block cannot run here
//	<!-- not run `make test`: REASON -->       nor can its lines that start so; the others do
//	<!-- saved as: product.toml -->            the block is written to that file, for later commands to use
//	<!-- run by: kmeans -->                    this job is for a program of examples/
//	<!-- given: step int64, loss float64 -->   the variables that these statements take for granted
package manual
