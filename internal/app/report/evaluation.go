package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/app/scores"
)

// maxShownClasses keeps a matrix within a terminal. With more, people see only the worst, and JSON leaves out the zeros.
const maxShownClasses = 20

// unseenClass stands for the labels that training did not have.
const unseenClass = "(unseen)"

// An Evaluation is the figures of Count rows or tokens, as Unit says.
type Evaluation struct {
	Unit    string
	Count   int64
	Metrics map[string]float64
	scores.Details
}

// figures lets a task's own metric hide one of ours.
func (e Evaluation) figures() map[string]float64 {
	figures := map[string]float64{}
	maps.Copy(figures, e.Figures)
	maps.Copy(figures, e.Metrics)
	return figures
}

var inKey = strings.NewReplacer("%", "%25", "/", "%2F")

// WriteJSON writes the figures exactly, as one object. Every value is a number, as scripts have come to expect.
func (e Evaluation) WriteJSON(w io.Writer) error {
	object := map[string]any{}
	key := func(parts ...string) string {
		for i := range parts {
			parts[i] = inKey.Replace(parts[i])
		}
		return strings.Join(parts, "/")
	}
	set := func(value float64, parts ...string) {
		if !math.IsNaN(value) {
			object[key(parts...)] = number(value)
		}
	}
	for _, c := range e.Classes {
		set(c.Precision(), "precision", c.Name)
		set(c.Recall(), "recall", c.Name)
		for i := 0; i < len(e.Classes) && len(e.Classes) <= maxShownClasses; i++ {
			object[key("confusion", c.Name, e.Classes[i].Name)] = 0
		}
	}
	for pair, rows := range e.Confusion {
		object[key("confusion", e.className(pair[0]), e.className(pair[1]))] = rows
	}
	if e.Importance != nil {
		for _, column := range e.Importance.Columns {
			set(column.Costs[0], "importance", column.Name)
			for i, metric := range e.Importance.Metrics[1:] {
				set(column.Costs[i+1], "importance_"+metric, column.Name)
			}
		}
	}
	for name, value := range e.figures() {
		object[name] = number(value)
	}
	object[e.Unit] = e.Count
	return json.NewEncoder(w).Encode(object)
}

func (e Evaluation) className(index int) string {
	if index < 0 {
		return unseenClass
	}
	return e.Classes[index].Name
}

// WriteText writes the figures for people: the task's metrics first, and then what helps to judge them.
func (e Evaluation) WriteText(w io.Writer) error {
	table := [][]string{{e.Unit, strconv.FormatInt(e.Count, 10)}}
	for _, name := range slices.Sorted(maps.Keys(e.Metrics)) {
		table = append(table, []string{name, fmt.Sprintf("%.6g", e.Metrics[name])})
	}
	for _, name := range slices.Sorted(maps.Keys(e.Figures)) {
		if _, hidden := e.Metrics[name]; !hidden {
			table = append(table, []string{name, fmt.Sprintf("%.6g", e.Figures[name])})
		}
	}
	if err := writeTable(w, table); err != nil {
		return err
	}
	var err error
	section := func(title string, table [][]string) {
		if err == nil {
			_, err = fmt.Fprintf(w, "\n%s\n", Printable(title))
		}
		err = cmp.Or(err, writeTable(w, table))
	}
	if e.Baseline != "" {
		section("The baseline always predicts "+e.Baseline+".", nil)
	}
	if e.Classes != nil {
		section(e.classTable())
		section(e.confusionTable())
	}
	if e.Importance != nil {
		section(importanceTable(e.Importance))
	}
	return err
}

func share(value float64) string {
	if math.IsNaN(value) {
		return "-"
	}
	return fmt.Sprintf("%.4f", value)
}

func (e Evaluation) classTable() (title string, table [][]string) {
	classes, title := slices.Clone(e.Classes), "Each class:"
	if len(classes) > maxShownClasses {
		slices.SortStableFunc(classes, func(a, b scores.Class) int { return (b.Rows - b.Correct) - (a.Rows - a.Correct) })
		classes, title = classes[:maxShownClasses], fmt.Sprintf("The %d of %d classes with the most rows missed (--json has all):", maxShownClasses, len(classes))
	}
	table = [][]string{{"class", "rows", "precision", "recall"}}
	for _, c := range classes {
		table = append(table, []string{c.Name, strconv.Itoa(c.Rows), share(c.Precision()), share(c.Recall())})
	}
	return title, table
}

func (e Evaluation) confusionTable() (title string, table [][]string) {
	pairs := slices.SortedFunc(maps.Keys(e.Confusion), func(a, b [2]int) int { return cmp.Or(e.Confusion[b]-e.Confusion[a], a[0]-b[0], a[1]-b[1]) })
	if len(e.Classes) > maxShownClasses {
		pairs = slices.DeleteFunc(pairs, func(pair [2]int) bool { return pair[0] == pair[1] })
		table = [][]string{{"actual", "predicted", "rows"}}
		for _, pair := range pairs[:min(len(pairs), maxShownClasses)] {
			table = append(table, []string{e.className(pair[0]), e.className(pair[1]), strconv.Itoa(e.Confusion[pair])})
		}
		return "The commonest mistakes of the confusion matrix (--json has all):", table
	}
	table = [][]string{{""}}
	var actuals []int
	for i, c := range e.Classes {
		table[0], actuals = append(table[0], c.Name), append(actuals, i)
	}
	if slices.ContainsFunc(pairs, func(pair [2]int) bool { return pair[0] < 0 }) {
		actuals = append(actuals, -1)
	}
	for _, actual := range actuals {
		row := []string{e.className(actual)}
		for predicted := range e.Classes {
			row = append(row, strconv.Itoa(e.Confusion[[2]int{actual, predicted}]))
		}
		table = append(table, row)
	}
	return "The confusion matrix, with a row for each actual class and a column for each predicted one:", table
}

func importanceTable(importance *scores.Importance) (title string, table [][]string) {
	table = [][]string{append([]string{"column"}, importance.Metrics...)}
	for _, column := range importance.Columns {
		row := []string{column.Name}
		for _, cost := range column.Costs {
			row = append(row, fmt.Sprintf("%.4g", cost))
		}
		table = append(table, row)
	}
	return fmt.Sprintf("Importance: what shuffling each column among %d rows costs.", importance.Rows), table
}
