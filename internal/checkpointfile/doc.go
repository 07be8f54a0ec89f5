// Package checkpointfile writes and reads a checkpoint as a stream, so that a copy of the state is the same bytes on a connection and on the disk.
//
// A checkpoint is a safetensors file, whose metadata has the step and says which tensors are weights.
// A worker sends its state with [Write], and takes one with [ReadInto].
//
// The coordinator never holds a state. It uses the [Folder] of its *store.Writer:
//
//	folder := checkpointfile.OfWriter(run)
//
//	staged, err := folder.Stage(upload) // a *StreamError is the sender's fault, and any other is the disk's
//	defer staged.Discard()              // does nothing after Publish
//	contents := staged.Contents()       // the step and the digest
//	result.WeightsSHA256, err = staged.WeightsSHA256()
//	err = staged.Publish((*checkpointfile.Result)(result)) // result is a *store.Result, or nil
//
//	file, found, err := folder.OpenNewest()
//	defer file.Close()
//	_, err = io.Copy(download, io.NewSectionReader(file, 0, file.Size)) // the state after file.Step
package checkpointfile
