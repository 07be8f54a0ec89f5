package transport

import (
	"context"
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

// Inputs are the job's files by fingerprint. Workers name no path, so they can fetch nothing else.
type Inputs map[string]*input

// An input is held open from the start, so that it outlives its name. Most runs fetch nothing, so it is read only once a worker asks.
type input struct {
	stored store.Input
	file   *os.File

	mu        sync.Mutex
	confirmed *inputfile.File
}

// OpenInputs returns what it has opened even with an error, to be closed.
func OpenInputs(listed []store.Input) (Inputs, error) {
	all := Inputs{}
	for _, in := range listed {
		if _, same := all[in.SHA256]; same {
			continue
		}
		file, err := os.Open(in.Path)
		if err != nil {
			return all, err
		}
		all[in.SHA256] = &input{stored: in, file: file}
	}
	return all, nil
}

// Close closes the files.
func (all Inputs) Close() {
	for _, in := range all {
		_ = in.file.Close() // only read
	}
}

// Fetch serves a worker that lacks an input.
func (s *Server) Fetch(_ context.Context, request *pb.FetchRequest) (*pb.Block, error) {
	in, ok := s.config.Inputs[request.GetSha256()]
	block := request.GetBlock()
	if !ok || block < 0 || block >= (in.stored.Size+BlockBytes-1)/BlockBytes {
		return nil, status.Error(codes.NotFound, "the job has no such input")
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
