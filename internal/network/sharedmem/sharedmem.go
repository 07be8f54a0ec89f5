// Package sharedmem lets the workers of one machine read shards from each other's memory.
//
// That takes one copy, where a socket takes two. The writer does not wait to hear that the reader is done.
// It changes a guard word before it touches the bytes again, and the reader checks that word after its copy.
package sharedmem

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"sync/atomic"
	"unsafe"
)

// ErrRevoked means that the writer may have changed the bytes.
var ErrRevoked = errors.New("the peer has reused the memory that it shared")

var pid = os.Getpid()

// A Guard vouches for the memory that one worker shares.
type Guard struct{ word atomic.Uint64 }

// NewGuard returns a Guard on the heap, whose address never changes.
//
//go:noinline
func NewGuard() *Guard {
	g := new(Guard)
	g.Revoke()
	return g
}

// Revoke spoils all Refs so far. The word is random, so that no other process with the same ID has it.
func (g *Guard) Revoke() { g.word.Swap(rand.Uint64()) }

// Share describes bytes that the caller keeps alive and unchanged until it calls Revoke.
func (g *Guard) Share(data []byte) Ref {
	address, guard := unsafe.Pointer(unsafe.SliceData(data)), unsafe.Pointer(&g.word)
	return Ref{PID: pid, Address: uint64(uintptr(address)), Guard: uint64(uintptr(guard)), Value: g.word.Load()}
}

// A Ref tells another process where to find some bytes.
type Ref struct {
	PID            int
	Address, Guard uint64
	Value          uint64 // of the guard
}

// Valid reports whether r is not the zero Ref.
func (r Ref) Valid() bool { return r.PID != 0 }

// Read copies the bytes. The Ref must come from a process of this user, since whoever writes one chooses what is read.
func (r Ref) Read(into []byte) error {
	var word [8]byte
	err := readProcess(r.PID, r.Address, into)
	if err == nil {
		err = readProcess(r.PID, r.Guard, word[:])
	}
	if err != nil {
		return fmt.Errorf("reading the memory of process %d: %w", r.PID, err)
	}
	if binary.NativeEndian.Uint64(word[:]) != r.Value {
		return ErrRevoked
	}
	return nil
}
