package store

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"github.com/lockstep/lockstep/internal/compute/kernel"
)

func described(t *testing.T, dir string) Description {
	t.Helper()
	reader, err := Read(dir)
	require.NoError(t, err)
	d, err := reader.Describe()
	require.NoError(t, err)
	return d
}

func TestANewerFormatIsRefusedAsSuchAndLeftAlone(t *testing.T) {
	for want, change := range map[string]func(dir, path string){
		"it is format 2, and this release reads up to 1": func(dir, _ string) {
			rewrite(t, dir, func(tx *bolt.Tx, meta table) error {
				return errors.Join(tx.DeleteBucket([]byte("blocks")), meta.put(versionsKey, []byte(`{"format":2,"more":[]}`)))
			})
		},
		"bbolt's file format": func(_, path string) {
			data, err := os.ReadFile(path)
			require.NoError(t, err)
			const version = pageHeaderSize + 4 // after the magic number
			data[version]++
			data[pageSize+version]++
			require.NoError(t, os.WriteFile(path, data, 0o600))
		},
	} {
		dir := trained(t)
		path := filepath.Join(dir, databaseFile)
		change(dir, path)
		before, err := os.ReadFile(path)
		require.NoError(t, err)
		_, readErr := Read(dir)
		_, openErr := Open(dir, testJob)
		for _, err := range []error{readErr, openErr} {
			require.ErrorIs(t, err, ErrNewerFormat)
			require.ErrorContains(t, err, want)
		}
		after, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Equal(t, before, after)
	}
}

func TestAddedFieldsKeysAndBucketsAreNoNewFormat(t *testing.T) {
	dir := trained(t)
	rewrite(t, dir, func(tx *bolt.Tx, meta table) error {
		_, err := tx.CreateBucket([]byte("later"))
		for _, key := range [][]byte{versionsKey, headerKey, manifestKey} {
			value, getErr := meta.get(key)
			err = errors.Join(err, getErr, meta.put(key, append([]byte(`{"later":1,`), value[1:]...)))
		}
		return errors.Join(err, meta.put([]byte("later"), []byte("1")))
	})
	require.NoError(t, checkTrained(t, dir))
	require.NoError(t, train(realDisk, dir))
}

func TestARunOfOtherArithmeticIsReadAndSaysSoButDoesNotResume(t *testing.T) {
	dir := trained(t)
	require.Equal(t, kernel.ArithmeticVersion, described(t, dir).Arithmetic)
	rewrite(t, dir, func(_ *bolt.Tx, meta table) error { return meta.putJSON(versionsKey, versions{formatVersion, 99}) })
	require.NoError(t, checkTrained(t, dir))
	require.Equal(t, 99, described(t, dir).Arithmetic)
	_, err := Open(dir, testJob)
	require.ErrorContains(t, err, "arithmetic version: 99, now")
}

func TestCheckpointIntervalAndAuditAreStoredAndMayChange(t *testing.T) {
	dir, changed := trained(t), testJob
	changed.CheckpointEvery, changed.SkipAudit = time.Minute, true
	for _, job := range []Job{changed, testJob} {
		require.NoError(t, opened(t, dir, job).Close())
		stored := described(t, dir).Job
		require.Equal(t, job.CheckpointEvery, stored.CheckpointEvery)
		require.Equal(t, job.SkipAudit, stored.SkipAudit)
	}
}

func TestAJobThatCannotBeStoredAsItIsIsRefused(t *testing.T) {
	for want, job := range map[string]Job{
		"every -1s":  {CheckpointEvery: -time.Second},
		`"p\xff" is`: {Program: "p\xff"},
		`"c\xff" is`: {Every: map[string]int64{"c\xff": 1}},
		`"i\xff" is`: {Inputs: []Input{{Name: "i\xff"}}},
		`"m\xff" is`: {Metadata: map[string]string{"key": "m\xff"}},
	} {
		_, err := Open(t.TempDir(), job)
		require.ErrorContains(t, err, want)
	}
}
