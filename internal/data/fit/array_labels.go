package fit

import (
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/lockstep/lockstep/internal/data/cell"
	"github.com/lockstep/lockstep/internal/data/encode"
)

// maxClassesInAll bounds the classes of a label file's targets, as one large index makes many.
const maxClassesInAll = 10 * maxClasses

// Labels are a whole file of labels, with a column for each target. Without a file they have no columns.
type Labels struct {
	Values      []float64
	Rows, Width int
}

// Row returns one row's labels.
func (l Labels) Row(i int) []float64 { return l.Values[i*l.Width:][:l.Width] }

// Targets decides what each column is. Base is as in a [Table].
func (l Labels) Targets(trainRows []int32, task string, base *encode.Encoder) (targets []encode.Target, notes []string, err error) {
	classes := 0
	for i := range l.Width {
		t, more, err := l.decideTarget(i, trainRows, task, base)
		if l.Width > 1 {
			if t.Name = "y" + strconv.Itoa(i); err != nil {
				err = fmt.Errorf("target %s: %w", cell.Quote(t.Name), err)
			}
		}
		if err != nil {
			return nil, nil, err
		}
		if targets, notes, classes = append(targets, t), append(notes, more...), classes+len(t.Classes); classes > maxClassesInAll {
			return nil, nil, fmt.Errorf(`its targets have more than %d classes in all; if they are numbers, set data.task = "regression"`, maxClassesInAll)
		}
	}
	return targets, notes, nil
}

// decideTarget takes whole numbers for classes, unless few of them repeat.
func (l Labels) decideTarget(column int, trainRows []int32, task string, base *encode.Encoder) (t encode.Target, notes []string, err error) {
	var p targetProfile
	for row := range l.Rows {
		if label := l.Row(row)[column]; !math.IsNaN(label) {
			if p.values.add(label); !p.overflowed {
				p.addLabel(cell.Spell(label))
			}
		}
	}
	if p.values.n == 0 {
		return t, nil, errors.New("is NaN in every row")
	}
	t, notes, kept := keepTarget(base, column, &p, task)
	if kept {
		return t, notes, nil
	}
	distinct := len(p.levels.labels)
	measured := distinct > 2 && p.values.fractional || distinct > 5*fewValues && 2*distinct > p.values.n
	if task == Regression || task == "" && measured {
		var m moments
		for _, row := range trainRows {
			if label := l.Row(int(row))[column]; !math.IsNaN(label) {
				m.add(label)
			}
		}
		return encode.Target{Scaling: m.scaling()}, notes, nil
	}
	p.levels.fillIndices()
	t, err = p.classes()
	return t, notes, err
}

// Classes decides the target of a folder of images, from the names of its subfolders. Base is as in a [Table].
func Classes(names []string, base *encode.Encoder) (t encode.Target, notes []string, err error) {
	var p targetProfile
	for _, name := range names {
		p.addLabel(name)
	}
	t, notes, kept := keepTarget(base, 0, &p, Classification)
	if !kept {
		t, err = p.classes()
	}
	return t, notes, err
}
