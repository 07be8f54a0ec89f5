package coordinator

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/lockstep/lockstep/internal/wire"
	"github.com/lockstep/lockstep/internal/wire/pb"
	"github.com/lockstep/lockstep/store"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// inputs are the job's files by fingerprint. Workers name no path, so they can fetch nothing else.
type inputs map[string]input

type input struct {
	*os.File
	size     int64
	modified time.Time
}

// openInputs returns what it has opened even with an error, to be closed.
func openInputs(listed []store.Input) (inputs, error) {
	all := inputs{}
	for _, in := range listed {
		if _, same := all[in.SHA256]; same {
			continue
		}
		info, err := os.Stat(in.Path)
		if err != nil {
			return all, err
		}
		file, err := os.Open(in.Path)
		if err != nil {
			return all, err
		}
		all[in.SHA256] = input{File: file, size: in.Size, modified: info.ModTime()}
	}
	return all, nil
}

func (all inputs) close() {
	for _, in := range all {
		_ = in.Close() // only read
	}
}

// Fetch serves a worker that lacks an input.
func (s *server) Fetch(_ context.Context, request *pb.FetchRequest) (*pb.Block, error) {
	in, ok := s.inputs[request.GetSha256()]
	block := request.GetBlock()
	if !ok || block < 0 || block >= (in.size+wire.BlockBytes-1)/wire.BlockBytes {
		return nil, status.Error(codes.NotFound, "the job has no such input")
	}
	data, err := in.read(block * wire.BlockBytes)
	if err != nil {
		return nil, status.Error(codes.DataLoss, wire.Reason(err))
	}
	return &pb.Block{Data: data}, nil
}

func (in input) read(offset int64) ([]byte, error) {
	data := make([]byte, min(wire.BlockBytes, in.size-offset))
	_, readErr := in.ReadAt(data, offset)
	info, err := in.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() != in.size || !info.ModTime().Equal(in.modified) {
		return nil, fmt.Errorf("%s has changed since the run began", in.Name())
	}
	return data, readErr
}
