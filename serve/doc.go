// Package serve predicts with a model from "lockstep export", inside your own program.
//
// It links no network code and no database, so it adds little to a binary. A row gets the
// bits that "lockstep predict" gives it, alone or among other rows, on any CPU.
package serve
