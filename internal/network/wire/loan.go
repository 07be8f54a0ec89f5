package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"sync/atomic"
	"unsafe"

	"github.com/lockstep/lockstep/internal/network/wire/pb"
	"github.com/lockstep/lockstep/tensor"
)

// Workers on one machine can lend each other tensors: the message says where the bytes
// are, and the borrower copies them from the lender's memory. That is one copy, where a
// stream makes five. The lender does not wait to hear that it is done. It changes a word
// of its memory before it touches the bytes again, and the borrower looks at that word last.

// ErrRecalled means that the lender may have changed what was borrowed.
var ErrRecalled = errors.New("the loan was recalled")

// A Lender stands behind one worker's loans.
type Lender struct{ word atomic.Uint64 }

// NewLender returns a Lender on the heap, whose address never changes.
//
//go:noinline
func NewLender() *Lender {
	l := new(Lender)
	l.Recall()
	return l
}

// Recall ends all loans so far. The word is random, so that no other process with the same ID has it.
func (l *Lender) Recall() { l.word.Swap(rand.Uint64()) }

// Pledge promises that what is lent under it stays as it is until Recall.
func (l *Lender) Pledge() *pb.Pledge {
	return &pb.Pledge{Pid: int64(os.Getpid()), Address: uint64(uintptr(unsafe.Pointer(&l.word))), Value: l.word.Load()}
}

// Lend describes contiguous tensors, which the caller keeps alive until it recalls them.
func Lend(tensors map[string]tensor.Tensor) []*pb.Tensor {
	lent := make([]*pb.Tensor, 0, len(tensors))
	for name, t := range tensors {
		address := uint64(uintptr(unsafe.Pointer(unsafe.SliceData(t.Bytes()))))
		lent = append(lent, &pb.Tensor{Name: name, Dtype: t.DType().String(), Dims: convert[int64](t.Dims()), Address: address})
	}
	return lent
}

// CheckPledge fails if the lender's memory cannot be read, or it has recalled its loans.
func CheckPledge(pledge *pb.Pledge) error {
	var word [8]byte
	if err := readProcess(int(pledge.GetPid()), pledge.GetAddress(), word[:]); err != nil {
		return fmt.Errorf("reading the memory of process %d: %w", pledge.GetPid(), err)
	}
	if binary.NativeEndian.Uint64(word[:]) != pledge.GetValue() {
		return ErrRecalled
	}
	return nil
}

// Borrow copies lent tensors into the contiguous ones that place returns for them, and returns those.
// The pledge must come from a process of this user: whoever writes one chooses what is read.
func Borrow(pledge *pb.Pledge, lent []*pb.Tensor, place func(name string, dtype tensor.DType, dims []int) (tensor.Tensor, error)) (map[string]tensor.Tensor, error) {
	borrowed := make(map[string]tensor.Tensor, len(lent))
	for _, header := range lent {
		dtype, err := tensor.ParseDType(header.GetDtype())
		if err != nil {
			return nil, err
		}
		t, err := place(header.GetName(), dtype, convert[int](header.GetDims()))
		if err != nil {
			return nil, err
		}
		if err := readProcess(int(pledge.GetPid()), header.GetAddress(), t.Bytes()); err != nil {
			return nil, fmt.Errorf("reading the memory of process %d: %w", pledge.GetPid(), err)
		}
		borrowed[header.GetName()] = t
	}
	return borrowed, CheckPledge(pledge)
}
