// Package corpus turns text into tokens, and cuts those into the windows that a language model learns from.
//
// [Encoder.Prepare] tokenises a file or a folder once, into a file of token IDs. That file, and not the text, is
// the job's input. So its fingerprint is that of the IDs, and a worker reads only the [Windows] that it needs.
package corpus
