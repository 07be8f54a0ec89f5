package tensorio

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/lockstep/lockstep/tensor"
)

const (
	npySuffix = ".npy"
	// utf8Names is the zip flag without which Python reads a name as code page 437.
	utf8Names = 0x800
)

// ReadNPZ reads the arrays of numpy.savez or numpy.savez_compressed, by name, from
// the file of size bytes in r. A compressed file may swell to [tensor.MaxBytes] in
// all. It is inflated twice, so that one that lies is refused before memory is taken.
func ReadNPZ(r io.ReaderAt, size int64) (map[string]tensor.Tensor, error) {
	archive, err := zip.NewReader(r, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // No name is used as a path.
		return nil, fmt.Errorf("npz: %w", err)
	}
	if err := checkMemberSizes(archive.File, uint64(size)); err != nil {
		return nil, fmt.Errorf("npz: %w", err)
	}
	members := map[string]*zip.File{}
	for _, member := range archive.File {
		if strings.HasSuffix(member.Name, "/") {
			continue // a folder
		}
		name := strings.TrimSuffix(member.Name, npySuffix)
		if members[name] != nil {
			return nil, fmt.Errorf("npz: %q comes twice", name)
		}
		members[name] = member
		if member.Method == zip.Store {
			continue
		}
		if err := readMember(member, func(npyHeader, io.Reader) error { return nil }); err != nil {
			return nil, err
		}
	}
	tensors := make(map[string]tensor.Tensor, len(members))
	for _, name := range sortedKeys(members) {
		err := readMember(members[name], func(h npyHeader, elements io.Reader) (err error) {
			tensors[name], err = h.decode(h.dims, func(data []byte) error {
				_, err := io.ReadFull(elements, data)
				return err
			})
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return tensors, nil
}

// checkMemberSizes refuses members that share their bytes, which is how a small archive swells without end.
func checkMemberSizes(members []*zip.File, size uint64) error {
	room := max(size, tensor.MaxBytes)
	for _, m := range members {
		switch {
		case m.CompressedSize64 > size, m.Method == zip.Store && m.CompressedSize64 != m.UncompressedSize64:
			return fmt.Errorf("%q claims other bytes than the file has for it", m.Name)
		case m.UncompressedSize64 > room:
			return fmt.Errorf("%w: with %q the arrays swell to over %d GiB", tensor.ErrTooLarge, m.Name, tensor.MaxBytes>>30)
		}
		size, room = size-m.CompressedSize64, room-m.UncompressedSize64
	}
	return nil
}

// readMember hands a member's elements to use, and reads on to the end, where zip checks the size and the checksum.
func readMember(member *zip.File, use func(h npyHeader, elements io.Reader) error) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("npz: %q: %w", member.Name, err)
		}
	}()
	r, err := member.Open()
	if err != nil {
		return err
	}
	defer func() { _ = r.Close() }() // only read
	header, err := readNPYHeader(r, int64(member.UncompressedSize64))
	if err != nil {
		return err
	}
	if err := use(header, r); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, r)
	return err
}

// WriteNPZ writes tensors as numpy.savez does. Sizes over 4 GiB use zip64.
func WriteNPZ(w io.Writer, tensors map[string]tensor.Tensor) error {
	return writeNPZ(w, tensors, zip.Store)
}

// WriteCompressedNPZ is [WriteNPZ] with deflate, as numpy.savez_compressed.
func WriteCompressedNPZ(w io.Writer, tensors map[string]tensor.Tensor) error {
	return writeNPZ(w, tensors, zip.Deflate)
}

func writeNPZ(w io.Writer, tensors map[string]tensor.Tensor, method uint16) error {
	archive := zip.NewWriter(w)
	for _, name := range sortedKeys(tensors) {
		// Python ends a name at its first NUL.
		if !utf8.ValidString(name) || strings.ContainsRune(name, 0) {
			return fmt.Errorf("npz: a tensor cannot be named %q", name)
		}
		member, err := archive.CreateHeader(&zip.FileHeader{Name: name + npySuffix, Method: method, Flags: utf8Names})
		if err == nil {
			err = WriteNPY(member, tensors[name])
		}
		if err != nil {
			return fmt.Errorf("npz: %q: %w", name, err)
		}
	}
	return archive.Close()
}
