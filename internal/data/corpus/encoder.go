package corpus

import (
	"errors"
	"io"
	"os"

	"github.com/lockstep/lockstep/internal/tokenizer"
)

// An Encoder turns texts into tokens. A document is a plain file or a line of JSON Lines.
type Encoder struct {
	Tokenizer *tokenizer.Tokenizer
	// Separator stands between two documents, and so never in the tokens of a single plain file.
	Separator []int32
}

// EncodeFile hands emit the tokens of a file, some at a time. They are valid until emit returns.
func (e Encoder) EncodeFile(file io.Reader, name string, emit func([]int32) error) error {
	j := joiner{Encoder: e, emit: emit}
	return j.addFile(file, name)
}

// EncodePath is [Encoder.EncodeFile] for a file or a folder. It returns notes for the user.
func (e Encoder) EncodePath(path string, emit func([]int32) error) (notes []string, err error) {
	l, err := list(path)
	if err != nil {
		return nil, err
	}
	return l.notes(), e.encodeFiles(l.files, func(_ string, file io.Reader) io.Reader { return file }, emit)
}

// encodeFiles reads each file by way of watch.
func (e Encoder) encodeFiles(paths []string, watch func(path string, file io.Reader) io.Reader, emit func([]int32) error) error {
	j := joiner{Encoder: e, emit: emit}
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		if err := errors.Join(j.addFile(watch(path, file), path), file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// A joiner puts the separator between the documents that have tokens.
type joiner struct {
	Encoder
	emit func([]int32) error

	begun     bool // some document has had tokens
	separated bool // the current one needs no separator any more
}

func (j *joiner) addFile(file io.Reader, name string) error {
	c, err := openContent(file, name)
	if err == nil {
		err = c.check()
	}
	switch {
	case err != nil:
	case c.jsonLines:
		err = eachRecord(c.Reader, func(text string) error {
			tokens, err := j.Tokenizer.Encode([]byte(text))
			if err != nil {
				return err
			}
			j.separated = !j.begun
			return j.add(tokens)
		})
	default:
		j.separated = !j.begun
		err = j.Tokenizer.EncodeStream(c, j.add)
	}
	return inFile(name, err)
}

func (j *joiner) add(tokens []int32) error {
	if len(tokens) == 0 {
		return nil
	}
	if !j.separated {
		if err := j.emit(j.Separator); err != nil {
			return err
		}
	}
	j.begun, j.separated = true, true
	return j.emit(tokens)
}
