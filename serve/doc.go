// Package serve predicts with a model from "lockstep export", inside your own program.
//
// [Load] the exported file once, and then call [Model.Predict] for a table's rows, [Model.PredictFloat32]
// for rows of numbers, or [Model.PredictImage] for pictures. A row gets exactly the prediction that
// "lockstep predict" gives it, alone or among other rows, on any CPU.
//
// The package links no network code and no database, so it adds little to a binary.
// For a language model, use package language.
package serve
