package transport

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"

	"github.com/lockstep/lockstep/internal/data/inputfile"
	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/network/wire/pb"
	"github.com/lockstep/lockstep/store"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// BlockBytes of an input are fetched at a time: enough to hide a round trip, and little more than a replica needs.
const BlockBytes = 256 << 10

const noSuchInput = "the job has no such input"

// Inputs are the job's files by fingerprint. Workers name no path, so they can fetch nothing else. The zero value has none.
type Inputs struct {
	mu    sync.Mutex
	files map[string]*input
}

// An input is held open from the start, so that it outlives its name. Most runs fetch nothing, so it is read only once a worker asks.
type input struct {
	stored store.Input
	file   *os.File

	mu        sync.Mutex
	confirmed *inputfile.File
}

// Open adds the files that are not open yet. Close is needed even after an error.
func (all *Inputs) Open(listed []store.Input) error {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.files == nil {
		all.files = map[string]*input{}
	}
	for _, in := range listed {
		if all.files[in.SHA256] != nil {
			continue
		}
		file, err := os.Open(in.Path)
		if err != nil {
			return err
		}
		all.files[in.SHA256] = &input{stored: in, file: file}
	}
	return nil
}

// Close closes the files.
func (all *Inputs) Close() {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, in := range all.files {
		_ = in.file.Close() // only read
	}
}

// Contents returns a reader of a whole input, which fails where the file has changed.
func (all *Inputs) Contents(sha256 string) (*io.SectionReader, error) {
	in := all.find(sha256)
	if in == nil {
		return nil, errors.New(noSuchInput)
	}
	file, err := in.confirm()
	return io.NewSectionReader(file, 0, in.stored.Size), err
}

func (all *Inputs) find(sha256 string) *input {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.files[sha256]
}

// Fetch serves a worker that lacks an input.
func (s *Server) Fetch(_ context.Context, request *pb.FetchRequest) (*pb.Block, error) {
	in, block := s.config.Inputs.find(request.GetSha256()), request.GetBlock()
	if in == nil || block < 0 || block >= (in.stored.Size+BlockBytes-1)/BlockBytes {
		return nil, status.Error(codes.NotFound, noSuchInput)
	}
	data, err := in.read(block * BlockBytes)
	if err != nil {
		return nil, status.Error(codes.DataLoss, wire.Reason(err))
	}
	return &pb.Block{Data: data}, nil
}

func (in *input) read(offset int64) ([]byte, error) {
	file, err := in.confirm()
	if err != nil {
		return nil, err
	}
	data := make([]byte, min(BlockBytes, in.stored.Size-offset))
	_, err = file.ReadAt(data, offset)
	return data, err
}

// confirm tries again after a failure, since the user may have put the contents back.
func (in *input) confirm() (_ *inputfile.File, err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.confirmed == nil {
		in.confirmed, err = inputfile.Confirm(in.file, in.stored.Size, in.stored.SHA256)
	}
	return in.confirmed, err
}
