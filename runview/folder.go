package runview

import (
	"context"
	"iter"

	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/summary"
)

// folder is the source of a run that no trainer holds.
type folder struct {
	dir    string
	reader *store.Reader
}

func openFolder(ctx context.Context, dir string) (folder, error) {
	if err := ctx.Err(); err != nil {
		return folder{}, err
	}
	reader, err := store.Read(dir)
	return folder{dir, reader}, err
}

func (f folder) job() store.Job { return f.reader.Job() }

func (f folder) close() error { return nil }

func (f folder) result(ctx context.Context) (store.Result, bool, error) {
	// A trainer may have come and gone since Open.
	now, err := openFolder(ctx, f.dir)
	if err != nil {
		return store.Result{}, false, err
	}
	result, finished := now.reader.Result()
	return result, finished, nil
}

func (f folder) tags(ctx context.Context) ([]store.Tag, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return f.reader.Tags()
}

func (f folder) events(ctx context.Context) ([]store.Event, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return f.reader.Events()
}

func (f folder) points(ctx context.Context, tag string, from, to int64) iter.Seq2[summary.Point, error] {
	return func(yield func(summary.Point, error) bool) {
		for point, err := range f.reader.Points(tag, from, to) {
			if ctx.Err() != nil {
				yield(summary.Point{}, ctx.Err())
				return
			}
			if !yield(point, err) {
				return
			}
		}
	}
}
