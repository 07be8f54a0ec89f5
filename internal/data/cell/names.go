package cell

import (
	"slices"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Fold returns what is compared of a column's name.
func Fold(name string) string {
	return norm.NFC.String(cases.Fold().String(strings.Join(strings.Fields(name), " ")))
}

// Find returns the place of each column among names, by its exact name or else by its folded one, or -1.
func Find(names []string, columns ...string) []int {
	exact, folded := map[string]int{}, map[string]int{}
	for i, name := range slices.Backward(names) {
		exact[name] = i
	}
	places, taken := make([]int, len(columns)), map[int]bool{}
	for i, column := range columns {
		places[i] = -1
		if place, ok := exact[column]; ok {
			places[i], taken[place] = place, true
		}
	}
	if !slices.Contains(places, -1) {
		return places
	}
	for i, name := range slices.Backward(names) {
		if !taken[i] {
			folded[Fold(name)] = i
		}
	}
	for i, column := range columns {
		if place, ok := folded[Fold(column)]; ok && places[i] < 0 && !taken[place] {
			places[i], taken[place] = place, true
		}
	}
	return places
}
