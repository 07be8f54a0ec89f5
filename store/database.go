package store

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

const (
	// pageSize is fixed, so that blocks fill pages alike on every system.
	pageSize = 4096
	// Each growth of the file costs a sync. It starts with room for a short run, and then grows in
	// steps far below bbolt's 16 MB, which would dwarf most runs.
	initialSize = 128 << 10
	growthSize  = 1 << 20
	// Readers hold the database for milliseconds, and a trainer holds it for good. So a trainer waits
	// for readers, while a reader gives up at once. To bbolt, 0 is for ever.
	trainerPatience = 5 * time.Second
	readerPatience  = time.Nanosecond
)

// database is an open run.db.
type database struct {
	bolt *bolt.DB
	file *os.File // bbolt's own, and closed by it

	// bbolt reads the meta pages under its locks, and keeps those for ever if that faults, as when
	// the file is emptied while it is open. From then on it must not be called, not even to close.
	beginMu sync.Mutex
	stuck   error
}

// openDatabase opens a file that exists. Writing to one trusts its list of free pages, so checkPages comes first.
func openDatabase(path string, options bolt.Options) (*database, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%w: %s is not a file", ErrNotARun, databaseFile)
	}
	if err := checkReadable(path); err != nil {
		return nil, err
	}
	db := &database{}
	options.NoStatistics = true
	options.OpenFile = func(name string, flag int, mode fs.FileMode) (file *os.File, err error) {
		db.file, err = os.OpenFile(name, flag&^os.O_CREATE, mode)
		return db.file, err
	}
	err = guard(func() (err error) {
		db.bolt, err = bolt.Open(path, fileMode, &options)
		return err
	})
	if err != nil {
		return nil, openError(err, options.ReadOnly)
	}
	db.bolt.AllocSize = growthSize
	return db, nil
}

// checkReadable comes before bbolt, which would take an empty file for a new database, and a failing disk for damage.
func checkReadable(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // only read
	switch n, err := file.ReadAt(make([]byte, 2*pageSize), 0); {
	case !errors.Is(err, io.EOF):
		return err
	case n == 0:
		return damaged("%s is empty", databaseFile)
	}
	return nil
}

// openError says what a failure of bolt.Open means for the run.
func openError(err error, readOnly bool) error {
	_, fromSystem := errors.AsType[syscall.Errno](err)
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return fmt.Errorf("%w: another process holds %s", ErrLocked, databaseFile)
	case errors.Is(err, bolterrors.ErrVersionMismatch):
		return fmt.Errorf("%w: %s is of another version of bbolt's file format", ErrNewerFormat, databaseFile)
	// A file is written only once it has been read and found whole. bbolt drops the type of some
	// errors, such as that of a full disk on Windows, where opening for writing extends the file.
	case fromSystem, !readOnly, errors.Is(err, ErrCorrupt):
		return err
	}
	return damaged("%s: %v", databaseFile, err)
}

// withDatabase holds the database at path, read-only, while use runs.
func withDatabase(path string, patience time.Duration, use func(*database) error) error {
	db, err := openDatabase(path, bolt.Options{ReadOnly: true, Timeout: patience})
	if err != nil {
		return err
	}
	return errors.Join(use(db), db.close())
}

// guard turns the panics and memory faults that bbolt meets in a damaged file into errors.
func guard(f func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = damaged("%s: %v", databaseFile, cause)
		}
	}()
	return f()
}

func (db *database) begin(writable bool) (tx *bolt.Tx, err error) {
	db.beginMu.Lock()
	defer db.beginMu.Unlock()
	if db.stuck == nil {
		db.stuck = guard(func() error { tx, err = db.bolt.Begin(writable); return nil })
	}
	if errors.Is(err, bolterrors.ErrDatabaseNotOpen) {
		return nil, ErrClosed
	}
	return tx, cmp.Or(db.stuck, err)
}

// transact calls use in a transaction, which is rolled back unless use commits it.
func (db *database) transact(writable bool, use func(*bolt.Tx) error) error {
	tx, err := db.begin(writable)
	if err != nil {
		return err
	}
	return guard(func() error {
		defer func() { _ = tx.Rollback() }() // fails only where Commit has already ended tx
		return use(tx)
	})
}

func (db *database) view(read func(tables) error) error {
	return db.transact(false, func(tx *bolt.Tx) error {
		t, err := openTables(tx)
		if err != nil {
			return err
		}
		return read(t)
	})
}

func (db *database) update(d disk, write func(tables) error) error {
	return db.commit(d, openTables, write)
}

func (db *database) commit(d disk, open func(*bolt.Tx) (tables, error), write func(tables) error) error {
	return db.transact(true, func(tx *bolt.Tx) error {
		t, err := open(tx)
		if err != nil {
			return err
		}
		if err := write(t); err != nil {
			return err
		}
		// bbolt drops the type of some errors, such as that of a full disk, so this says that the file system failed.
		if err := d("commit", tx.Commit); err != nil {
			return &fs.PathError{Op: "writing", Path: databaseFile, Err: err}
		}
		return nil
	})
}

// close waits for the transactions that are open.
func (db *database) close() error {
	db.beginMu.Lock()
	defer db.beginMu.Unlock()
	if db.stuck != nil {
		return db.file.Close() // the mapping stays until the process ends
	}
	return db.bolt.Close()
}

// createDatabase writes a whole run.db.new, and syncs it.
func createDatabase(d disk, folder *os.Root, run description) error {
	var db *bolt.DB
	err := d("create", func() (err error) {
		db, err = bolt.Open(newDatabaseFile, fileMode, &bolt.Options{
			OpenFile: folder.OpenFile, PageSize: pageSize, NoSync: true, NoGrowSync: true, Timeout: trainerPatience,
		})
		return err
	})
	if db == nil {
		return err
	}
	if err == nil {
		err = (&database{bolt: db}).commit(d, createTables, func(t tables) error {
			return errors.Join(
				t.meta.putJSON(versionsKey, run.versions),
				t.meta.putJSON(headerKey, run.header),
				t.meta.putJSON(manifestKey, run.manifest))
		})
	}
	if err == nil {
		err = d("sync", db.Sync)
	}
	return errors.Join(err, db.Close())
}
