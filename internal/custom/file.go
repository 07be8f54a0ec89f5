// Package custom declares the type that users know as lockstep.File.
//
// That name was released as an alias, which makes this path part of the type's identity. So the package
// must stay where it is. All else about users' programs is in internal/programs/userprogram.
package custom

import "github.com/lockstep/lockstep/replica"

// A File is the value of a key that names an input. A worker reads it through the Input.
type File struct {
	replica.Input
	path string
}

// UnmarshalText takes the file's path.
func (f *File) UnmarshalText(path []byte) error {
	f.path = string(path)
	return nil
}

// MarshalText returns the file's path.
func (f File) MarshalText() ([]byte, error) { return []byte(f.path), nil }

// Path returns the place of the file's path. As a method it would be public.
func Path(f *File) *string { return &f.path }
