package data

import (
	"fmt"
	"slices"
	"strings"
)

var totalLabels = []string{"total", "totals", "grand total", "sum"}

func isTotal(cell string) bool {
	return slices.ContainsFunc(totalLabels, func(label string) bool { return strings.EqualFold(label, cell) })
}

// readTargets decides what each target is, and returns how many rows have one.
// A number's scaling is left for readProfiles, as it depends on the split.
func (t *trainingTable) readTargets(r *recipe) (rows int, err error) {
	profiles, rows, err := t.profileTargets()
	if err != nil {
		return 0, err
	}
	targets, listed := make([]target, len(profiles)), len(t.Targets) > 0
	for i := range profiles {
		if targets[i], err = t.decideTarget(&profiles[i], t.targetPlaces[i], listed); err != nil {
			return 0, err
		}
	}
	r.setTargets(targets, listed)
	if t.targets, err = r.prepareTargets(); err != nil || !slices.ContainsFunc(profiles, func(p targetProfile) bool { return p.blanks > 0 }) {
		return rows, err
	}
	// Only now is it known which blanks are missing values, and which are classes.
	rows = 0
	err = t.scan(func(cells []string, _ int) error {
		if !lacksTargets(t.targets, t.targetPlaces, cells, t.Missing) {
			rows++
		}
		return nil
	})
	return rows, err
}

// profileTargets also counts the rows in which not every target is missing.
func (t *trainingTable) profileTargets() (profiles []targetProfile, rows int, err error) {
	totals, totalLine := 0, 0 // the line is set while the latest row could be a spreadsheet's sums
	err = t.scan(func(cells []string, line int) error {
		if t.fileRows++; t.fileRows == 1 {
			for _, place := range t.targetPlaces {
				profiles = append(profiles, targetProfile{profile: profile{name: t.names[place], parser: newNumberParser(t.Decimal, t.separator)}})
			}
		}
		kept, total := len(profiles) == 0, isTotal(cells[0])
		for i, place := range t.targetPlaces {
			if !isMissing(cells[place], t.Missing) {
				profiles[i].add(cells[place])
				kept, total = true, total || isTotal(cells[place])
			}
		}
		if !kept {
			return nil
		}
		rows++
		if totalLine = 0; total {
			totals, totalLine = totals+1, line
		}
		return nil
	})
	if err == nil && totals == 1 && totalLine > 0 {
		err = fmt.Errorf("line %d: the last row looks like the totals of the others; remove it", totalLine)
	}
	return profiles, rows, err
}

func (t *trainingTable) decideTarget(p *targetProfile, place int, listed bool) (target, error) {
	if p.rows == p.blanks {
		return target{}, fmt.Errorf("no row has a value in the target %s", quote(p.name))
	}
	if p.isRegression(t.Task) {
		return target{Name: p.name, scaling: scaling{Scale: 1}}, nil
	}
	if classes := p.noAndYes(); listed && classes != nil {
		return target{Name: p.name, Classes: classes}, nil
	}
	if word, found := p.stray(); found && t.Task == "" {
		if err := t.scan(func(cells []string, line int) error {
			if cells[place] != word {
				return nil
			}
			return onLine(line, inCell(place, p.name, word, "data.task", errNotANumber))
		}); err != nil {
			return target{}, err
		}
		return target{}, errChanged
	}
	classes, err := p.classes()
	if err == nil && t.Task == "" && len(classes) > 5*fewValues && 2*len(classes) > p.rows {
		err = fmt.Errorf(`has %d different labels in %d rows, like an identifier; if they are classes, set data.task = "classification"`, len(classes), p.rows)
	}
	if err != nil {
		return target{}, fmt.Errorf("column %s: %w", quote(p.name), err)
	}
	return target{Name: p.name, Classes: classes}, nil
}
